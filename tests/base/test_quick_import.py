import os
import py_compile
import sys
from importlib.util import MAGIC_NUMBER
from types import ModuleType

import pytest

from cavefilter.base.quick_import import Importer

IMPORTER = Importer("quick", MAGIC_NUMBER)


@pytest.fixture(autouse=True)
def package(tmp_path):
    sys.modules["quick"] = ModuleType("quick")
    sys.modules["quick"].__path__ = [str(tmp_path)]
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "quick"]:
        del sys.modules[name]


def compiled(path, text="value = 1\n", mode=py_compile.PycInvalidationMode.TIMESTAMP):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    cache = path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc"
    py_compile.compile(path, cache, invalidation_mode=mode)
    return path


@pytest.mark.posix("the importer is not used on Windows")
def test_compiled_modules_load_without_pythons_search(tmp_path):
    compiled(tmp_path / "a/__init__.py")
    source = compiled(tmp_path / "a/b.py")
    package = IMPORTER.import_("quick.a", fromlist=("b", "value"))
    assert (package.__path__, package.b.value) == ([str(source.parent)], 1)
    assert (package.b.__file__, package.b.__spec__) == (str(source), None)


def test_an_edited_or_removed_source_is_left_to_python(tmp_path):
    longer, newer, gone = (compiled(tmp_path / f"{name}.py") for name in "abc")
    times = longer.stat()
    longer.write_text("value = 22\n")
    os.utime(longer, ns=(times.st_atime_ns, times.st_mtime_ns))
    os.utime(newer, (0, newer.stat().st_mtime + 5))
    gone.unlink()
    assert [IMPORTER.load(f"quick.{name}") for name in "abc"] == [None] * 3
    assert IMPORTER.import_("quick", fromlist=("a",)).a.value == 22
    with pytest.raises(ModuleNotFoundError):
        IMPORTER.import_("quick.c")


def test_so_is_other_bytecode(tmp_path):
    compiled(tmp_path / "a.py")
    compiled(tmp_path / "b.py", mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    assert Importer("quick", b"\0\0\r\n").load("quick.a") is None
    assert IMPORTER.load("quick.b") is None


def test_a_module_that_raises_is_not_kept(tmp_path):
    compiled(tmp_path / "a.py", "1 / 0\n")
    with pytest.raises(ZeroDivisionError):
        IMPORTER.import_("quick.a")
    assert "quick.a" not in sys.modules
