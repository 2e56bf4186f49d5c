"""A Rust crate with no dependencies, and a C program with a Makefile."""

from benchmarks.samples.project import Project

_LIBRARY = """
    pub fn clamp(value: i32, limit: i32) -> i32 {
        value.min(limit)
    }

    pub fn parse(text: &str) -> i32 {
        text.trim().parse().unwrap()
    }

    #[test]
    fn clamps_to_the_limit() {
        assert_eq!(clamp(120, 100), 100);
    }

    #[test]
    fn parses_padded_numbers() {
        assert_eq!(parse(" 42 "), 42);
    }
"""
_C_MODULES = ("buffer", "config", "lexer", "parser", "queue", "report", "socket", "table")


def build_crate(project: Project) -> None:
    project.write("Cargo.toml", '[package]\nname = "meter"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write("src/lib.rs", _LIBRARY)
    for number in range(30):
        body = f'    assert_eq!(parse("{number}"), {number});'
        project.append("src/lib.rs", f"\n#[test]\nfn parses_{number}() {{\n{body}\n}}\n")


def break_crate_tests(project: Project) -> None:
    project.replace("src/lib.rs", "value.min(limit)", "value.min(limit - 1)")
    project.replace("src/lib.rs", "text.trim()", "text")


def break_crate_types(project: Project) -> None:
    project.replace("src/lib.rs", "value.min(limit)", 'value.min("limit")')
    project.replace("src/lib.rs", "text.trim()", "text.strip()")


def add_crate_warnings(project: Project) -> None:
    careless = "let spare = 1;\n    let mut low = value;\n    return low.min(limit);"
    project.replace("src/lib.rs", "value.min(limit)", careless)


def build_program(project: Project) -> None:
    for name in _C_MODULES:
        project.write(
            f"src/{name}.c", f"int {name}_size(int count) {{\n    return count * 4;\n}}\n"
        )
    project.write("src/main.c", "int main(void) {\n    return 0;\n}\n")
    objects = " ".join(f"src/{name}.o" for name in (*_C_MODULES, "main"))
    rules = f"meter: {objects}\n\t$(CC) -o $@ $^\n"
    project.write("Makefile", f"CC = gcc\nCFLAGS = -O2 -Wall -Wextra -std=c11 -Isrc\n{rules}")


def break_program(project: Project) -> None:
    source = """
        struct row { int width; };

        int table_size(struct row *row) {
            int spare;
            int cells = row->height * 4;
            return cells + margin;
        }
    """
    project.write("src/table.c", source)
