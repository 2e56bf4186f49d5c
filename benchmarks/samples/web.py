"""A Node project with jest and node:test suites, TypeScript and ESLint."""

import json
import shutil
from textwrap import dedent

from benchmarks.downloads import node_folder
from benchmarks.samples.project import Project

_TEXT = """
    exports.slug = (title) => title.trim().toLowerCase().replace(/\\s+/g, "-");
    exports.initials = (user) => (user?.name ?? "").slice(0, 2);
    exports.pad = (number) => String(number).padStart(3, "0");
"""
_SUITE = """
    const { slug, initials, pad } = require("../src/text");

    for (let number = 0; number < 30; number++) {
      test(`pads ${number} to three digits`, () => {
        SAME(pad(number).length, 3);
      });
    }

    test("joins words with hyphens", () => {
      SAME(slug(" Green Tea "), "green-tea");
    });

    test("copes with a missing user", () => {
      SAME(initials(undefined), "");
    });
"""
_ESLINT = """
    const rules = { "no-unused-vars": "error", "no-undef": "error", eqeqeq: "warn" };
    const languageOptions = { sourceType: "commonjs" };
    module.exports = [{ files: ["src/**/*.js"], languageOptions, rules }];
"""


def build(project: Project) -> None:
    project.write("src/text.js", _TEXT)
    project.write("src/order.ts", "export interface Order {\n  id: number;\n  note?: string;\n}\n")
    project.write("test/text.js", _SUITE.replace("SAME", "assert.strictEqual"))
    imports = 'const assert = require("node:assert");\nconst { test } = require("node:test");\n'
    project.replace("test/text.js", "const { slug", imports + "const { slug")
    lines = (
        line.replace("SAME(", "expect(").replace(", ", ").toBe(") if "SAME" in line else line
        for line in _SUITE.split("\n")
    )
    project.write("spec/text.spec.js", "\n".join(lines))
    package = {"name": "web", "version": "1.0.0", "scripts": {"test": "jest"}}
    project.write("package.json", json.dumps({**package, "jest": {"roots": ["spec"]}}))
    options = {"strict": True, "types": [], "lib": ["es2020"]}
    project.write("tsconfig.json", json.dumps({"compilerOptions": options, "include": ["src"]}))
    project.write("eslint.config.js", _ESLINT)


def link_packages(project: Project) -> None:
    """To a copy nearby: stack traces name the real path, and a long one costs tokens."""
    packages = project.path.parents[1] / "node_modules"
    shutil.copytree(node_folder().parent, packages, symlinks=True)
    (project.path / "node_modules").symlink_to(packages)


def break_text(project: Project) -> None:
    project.replace("src/text.js", '"-"', '"_"')
    project.replace("src/text.js", "user?.name", "user.name")


def add_careless_code(project: Project) -> None:
    typed = """
        import { Order } from "../order";

        export function label(order: Order): string {
          const id: string = order.id;
          const size = order.note.length;
          return id + size + order.customer;
        }
    """
    plain = """
        exports.show = function (order) {
          const spare = order.id;
          if (order.total == 0) {
            return render(order);
          }
        };
    """
    for number, name in enumerate(("basket", "checkout", "invoice", "returns")):
        padding = "// Other line numbers in each file.\n" * 11 * number
        project.write(f"src/views/{name}.ts", padding + dedent(typed))
        project.write(f"src/pages/{name}.js", padding + dedent(plain))
