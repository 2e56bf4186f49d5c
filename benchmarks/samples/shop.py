"""A Python project with tests, a git history and a remote.

Parts of Python's own library are copied into it, so that searches and diffs meet real code.
"""

import shutil
import sysconfig
import zipfile
from pathlib import Path
from textwrap import dedent

from benchmarks.samples.project import Project

BRANCHES = ("feature/coupons", "feature/gift-cards", "fix/rounding", "release/1.4")
WHEELS = ("ledger", "receipts", "barcodes", "currencies", "postcodes", "vouchers")
_VENDORED = ("asyncio", "email", "http", "json", "logging", "urllib", "xml")
_AUTHORS = ("dev-a", "dev-b", "dev-c")
_REGIONS = (
    "Austria Belgium Bulgaria Croatia Cyprus Czechia Denmark Estonia Finland France Germany Greece "
    "Hungary Ireland Italy Latvia Lithuania Luxembourg Malta Netherlands Poland Portugal Romania "
    "Slovakia Slovenia Spain Sweden Norway"
)
_CART = '''
    """A customer's cart. Amounts are in cents."""

    from dataclasses import dataclass, field

    FREE_SHIPPING_FROM = 5000


    @dataclass
    class Cart:
        prices: dict[str, int]
        items: dict[str, int] = field(default_factory=dict)

        def add(self, sku: str, quantity: int = 1) -> None:
            if quantity < 1:
                raise ValueError("quantity must be positive")
            self.items[sku] = self.items.get(sku, 0) + quantity

        def remove(self, sku: str) -> None:
            self.items.pop(sku, None)

        def subtotal(self) -> int:
            return sum(self.prices[sku] * count for sku, count in self.items.items())

        def shipping(self) -> int:
            return 0 if self.subtotal() >= FREE_SHIPPING_FROM else 495

        def total(self) -> int:
            return self.subtotal() + self.shipping()
'''
_CART_TESTS = """
    import pytest

    from shop.cart import Cart


    @pytest.fixture
    def cart():
        return Cart({"tea": 250, "pot": 5000})


    @pytest.mark.parametrize("quantity", range(1, 41))
    def test_subtotal(cart, quantity):
        cart.add("tea", quantity)
        assert cart.subtotal() == 250 * quantity


    def test_free_shipping_at_the_threshold(cart):
        cart.add("pot")
        assert cart.total() == 5000


    def test_removing_an_absent_item(cart):
        cart.remove("kettle")
        assert cart.items == {}
"""
_RATE_TESTS = """
    import pytest

    from shop.rates import RATES


    @pytest.mark.parametrize("region", RATES)
    def test_rate_is_plausible(region):
        assert 15 <= RATES[region] <= 30
"""
_SETTINGS = """
    [tool.pytest.ini_options]
    testpaths = ["tests"]
    pythonpath = ["src"]

    [tool.ruff]
    extend-exclude = ["vendor"]
    lint.select = ["E", "F"]
"""


def build(project: Project) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    for name in _VENDORED:
        target = project.path / "src" / "vendor" / name
        shutil.copytree(library / name, target, ignore=shutil.ignore_patterns("__pycache__"))
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/cart.py", _CART)
    project.write("src/shop/rates.py", "RATES: dict[str, int] = {}\n")
    project.write("tests/test_cart.py", _CART_TESTS)
    project.write("tests/test_rates.py", _RATE_TESTS)
    project.write("pyproject.toml", _SETTINGS)
    project.write("Makefile", "test:\n\tpython -m pytest -v\n")
    project.write(".gitignore", "__pycache__/\n.*_cache/\n")
    project.shell("git init -q -b main . && git init -q --bare -b main ../origin.git")
    project.shell("git config user.name dev-a && git config user.email dev-a@example.com")
    project.shell("git add . && git commit -qm 'Start the shop'")
    for day, region in enumerate(_REGIONS.split(), 1):
        _commit_rate(project, day, region)
    for age, branch in enumerate(BRANCHES, 1):
        project.shell(f"git branch {branch} HEAD~{age}")
    project.shell("git remote add origin ../origin.git && git push -qu origin --all && git gc -q")


def _commit_rate(project: Project, day: int, region: str) -> None:
    author, date = _AUTHORS[day % len(_AUTHORS)], f"2025-02-{day:02}T10:00:00Z"
    project.append("src/shop/rates.py", f'RATES["{region}"] = {17 + day % 9}\n')
    body = f"Orders from {region} were charged the default rate, so their invoices were wrong."
    project.shell(
        f"git commit -qa -m 'Add the tax rate of {region}' -m '{body}'",
        GIT_AUTHOR_NAME=author,
        GIT_AUTHOR_EMAIL=f"{author}@example.com",
        GIT_AUTHOR_DATE=date,
        GIT_COMMITTER_DATE=date,
    )


def break_cart(project: Project) -> None:
    project.replace("src/shop/cart.py", ">= FREE_SHIPPING_FROM", "> FREE_SHIPPING_FROM")
    project.replace("src/shop/cart.py", "self.items.pop(sku, None)", "del self.items[sku]")


def break_many_tests(project: Project) -> None:
    project.replace(
        "src/shop/cart.py", "self.prices[sku] * count", "self.prices[sku] * (count % 29)"
    )


def break_import(project: Project) -> None:
    project.replace("src/shop/cart.py", "\nFREE_SHIPPING", "\nimport stockroom\n\nFREE_SHIPPING")


def start_work(project: Project) -> None:
    break_cart(project)
    project.append("src/shop/rates.py", 'RATES["Iceland"] = 24\n')
    project.write("src/shop/coupons.py", "CODES = {}\n")
    project.write("notes.md", "Ask about coupons.\n")
    project.shell("git add src/shop/rates.py && git rm -q Makefile")


def stage_work(project: Project) -> None:
    start_work(project)
    project.shell("git add .")


def commit_work(project: Project) -> None:
    stage_work(project)
    project.shell("git commit -qm 'Prepare coupons' -m 'Free shipping now needs more than 50.'")


def fall_behind(project: Project) -> None:
    commit_work(project)
    project.shell("git push -q && git reset -q --hard HEAD~1")


def diverge(project: Project) -> None:
    fall_behind(project)
    project.shell("git commit -q --allow-empty -m 'Trigger a build'")


def prepare_conflict(project: Project) -> None:
    for branch, limit in (("feature/coupons", "4000"), ("main", "6000")):
        project.shell(f"git checkout -q {branch}")
        project.replace("src/shop/cart.py", "FROM = 5000", f"FROM = {limit}")
        project.shell(f"git commit -qam 'Ship free from {limit}'")


def enter_conflict(project: Project) -> None:
    prepare_conflict(project)
    project.shell("! git merge feature/coupons")


def edit_one_package(project: Project) -> None:
    _replace_below(project, "src/vendor/json", "raise ValueError(", "raise FormatError(")
    _replace_below(project, "src/vendor/json", "raise TypeError(", "raise UnsupportedError(")
    break_cart(project)


def rename_everywhere(project: Project) -> None:
    _replace_below(project, "src/vendor", "raise ValueError(", "raise InvalidValue(")


def _replace_below(project: Project, folder: str, old: str, new: str) -> None:
    for path in (project.path / folder).rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def add_careless_code(project: Project) -> None:
    source = """
        import os
        import sys

        from shop.cart import Cart


        def describe(cart: Cart) -> str:
            unused = cart.shipping()
            if cart.items == None:
                return f"empty"
            return cart.total()


        def refill(cart: Cart) -> None:
            cart.add(7)
            cart.clear()
            notify(cart)
    """
    for number, name in enumerate(("checkout", "invoice", "returns")):
        padding = "# Other line numbers in each file.\n" * 21 * number
        project.write(f"src/shop/{name}.py", padding + dedent(source))


def add_wheels(project: Project) -> None:
    """The first one depends on all the others."""
    (project.path / "wheels").mkdir()
    for name in WHEELS:
        needs = "".join(f"Requires-Dist: {other}\n" for other in WHEELS[1:] if name == WHEELS[0])
        info = f"{name}-1.2.0.dist-info"
        path = project.path / "wheels" / f"{name}-1.2.0-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2.0\n{needs}"
            wheel.writestr(f"{info}/METADATA", metadata)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
