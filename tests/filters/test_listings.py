import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.filters import paths
from cavefilter.filters.files import ls, ls_recursive, path_list, tree
from tests.filters.spans import paths_in, run

FOLDERS = st.lists(
    st.sampled_from(["a", "src", "a-rather-long-folder-name", "my docs"]), max_size=5
)
NAMES = st.sampled_from(["x.py", "a b.txt", "日本.txt", "Makefile", "[id].tsx", "empty/", "a,b"])
PATHS = st.lists(
    st.builds(
        lambda root, folders, name: root + "/".join([*folders, name]),
        st.sampled_from(["", "./", "/"]),
        FOLDERS,
        NAMES,
    ),
    min_size=1,
    max_size=60,
    unique=True,
)


@given(PATHS)
def test_a_tree_reads_back_as_its_paths(given_paths):
    entries = [(path, "") for path in given_paths]
    assert sorted(paths_in(paths.tree(entries))) == sorted(given_paths)
    assert paths_in(paths.tree(entries, keep_order=True)) == given_paths


@given(PATHS, st.integers(20, 600), st.booleans())
def test_an_overview_shows_or_counts_every_entry(given_paths, room, keep_order):
    entries = [(path, "") for path in given_paths]
    lines = paths.overview(entries, lambda lines: len("\n".join(lines)) <= room, keep_order)
    marker = re.compile(r" ?\[(\d+) entr(?:y|ies) left out\]")
    counted = sum(map(int, marker.findall("\n".join(lines))))
    read = paths_in(filter(None, (marker.sub("", line) for line in lines)))
    shown = [path for path in read if not path.endswith("…")]
    assert set(shown) <= set(given_paths)
    assert len(shown) + counted == len(given_paths)


@pytest.mark.parametrize(
    ("printed", "usable"),
    [
        (r'"\346\227\245.txt"', "日.txt"),
        ('"a b.txt"', "a b.txt"),
        (r'"tab\there"', r'"tab\there"'),
        (r'"\377.txt"', r'"\377.txt"'),
        (r'"a\\123"', r'"a\\123"'),
    ],
)
def test_git_quoting_is_undone_only_where_the_name_stays_usable(printed, usable):
    assert paths.unquoted(printed) == usable


def test_plain_ls_names_every_entry():
    names = ["README.md", "a b.txt", "build", "node_modules", "2024", "日本.txt"]
    shown, cut = run(path_list, names, "ls")
    assert (paths_in(shown), len(shown), cut) == (names, 1, False)


def test_ls_of_several_folders_keeps_names_under_their_own():
    raw = "src:\na.py\nb.py\n\nsrc/empty:\n\nsrc/lib:\nc.py"
    assert run(path_list, raw, "ls -R src")[0] == [
        "src: a.py b.py",
        "src/empty:",
        "",
        "src/lib: c.py",
    ]


def test_an_order_that_was_asked_for_stays():
    raw = [f"packages/{side}/source/{number}.ts" for number in range(4) for side in "ab"]
    assert paths_in(run(path_list, raw, "ls -t packages/*/source/*")[0]) == raw


def test_a_folder_that_matched_stays_an_entry():
    raw = ["project/source/tests", *(f"project/source/tests/test_{n}.py" for n in "abcd")]
    assert sorted(paths_in(run(path_list, raw, "find project -name '*test*'")[0])) == raw


def test_messages_between_paths_stay_lines_of_their_own():
    found = [f"/var/lib/service/{name}" for name in "abcd"]
    messages = ["find: '/var/lib/x': Permission denied", "Shell cwd was reset to /home/dev"]
    assert run(path_list, found + messages, "find /var/lib")[0][1:] == messages


def test_a_file_viewed_beside_a_listing_stays_exact():
    viewed = ["node_modules/", "dist/", "build/cache/", "build/tmp/", "coverage"]
    found = [f"source/library/{name}.py" for name in "abcd"]
    shown, _ = run(path_list, viewed + found, "cat .gitignore", "find source")
    assert shown == [*viewed, "source/library/: a.py b.py c.py d.py"]


def test_a_huge_listing_becomes_counts_for_each_folder():
    raw = [
        f"./{top}/p{n}/f{m}.js" for top in ("lib", "vendor") for n in range(300) for m in range(9)
    ]
    shown, cut = run(path_list, raw, "find .", budget=500)
    assert cut
    assert shown == ["./lib/… [2700 entries left out] ./vendor/… [2700 entries left out]"]


def long_line(name, size=10, date="Mar  3 09:14", mode="-rw-r--r--"):
    return f"{mode} 1 dev staff {size} {date} {name}"


@pytest.mark.parametrize(
    "date",
    [
        "Mar  3  2024",
        " 3 mars  09:14",
        "2024-03-03 09:14",
        "2024-03-03 09:14:00.000000000 +0100",
        "Mar  3 09:14:00 2024",
    ],
)
def test_long_listings_keep_any_date_and_name(date):
    shown, _ = run(ls, [long_line("2024 plan.txt", date=date), long_line("b", date=date)], "ls -l")
    assert shown[1] == " ".join(date.split()) + ' "2024 plan.txt" 10, b 10'


def test_long_listings_keep_an_order_that_was_asked_for():
    dates = ["Mar 1 09:00", "Mar 2 09:00", "Mar 1 09:00"]
    raw = [long_line(name, date=date) for name, date in zip("abc", dates, strict=True)]
    assert [line.split()[3] for line in run(ls, raw, "ls -lS")[0][1:]] == ["a", "b", "c"]


def test_sizes_are_exact_for_a_few_files_and_human_for_many():
    raw = [long_line(f"f{number}", 1_572_864) for number in range(5)]
    assert "f0 1572864" in run(ls, raw[:2], "ls -l")[0][1]
    assert "f0 1.5M" in run(ls, raw, "ls -l")[0][1]


def test_an_empty_folder_still_shows_something():
    raw = ["total 0", *(long_line(name, mode="drwxr-xr-x") for name in (".", ".."))]
    assert run(ls, raw, "ls -la")[0][1].endswith("./, ../")


def test_a_long_listing_over_the_budget_names_its_folders_and_counts_the_rest():
    raw = [*(long_line(f"f{n}") for n in range(900)), long_line("zz", mode="drwxr-xr-x")]
    shown, cut = run(ls, raw, "ls -l", budget=200)
    assert cut
    assert shown[1].startswith("zz/")
    assert shown[-1] == f"[{901 - shown[1].count('Mar 3')} entries left out]"


def test_a_fragment_of_a_tree_keeps_its_depths():
    raw = ["│   │   └── a.py", "│   └── b.py", "└── c.py"]
    assert run(tree, raw, "tree", "tail -3")[0] == ["     a.py", "   b.py", " c.py"]


def test_a_dependency_tree_is_not_a_folder_tree():
    raw = ["app v1", "├── serde v1", "│   └── derive v1"]
    assert run(tree, raw, "cargo tree")[0] == raw


@pytest.mark.parametrize("first", [["app:"], []], ids=["gnu", "bsd"])
def test_a_recursive_listing_is_one_tree(first):
    raw = [*first, "a b.txt", "empty", "lib", "", "app/empty:", "", "app/lib:", "c.py", ""]
    shown, _ = run(ls_recursive, raw, "ls -R app")
    assert paths_in(shown[:-1]) == ["app/a b.txt", "app/empty/", "app/lib/c.py"]


@pytest.mark.parametrize(("flags", "line"), [("-R", str), ("-lR", long_line)])
def test_the_budget_holds_for_a_whole_recursive_listing(flags, line):
    raw = [text for n in range(900) for text in (f"lib/p{n}:", line("a.js"), line("b.js"), "")]
    shown, cut = run(ls_recursive, raw, f"ls {flags} lib", budget=300)
    counts = re.findall(r"\[(\d+) entries left out\]", "\n".join(shown))
    assert cut
    assert sum(map(int, counts)) == 1800
    assert len("\n".join(shown)) < 1200


def test_a_recursive_listing_with_an_error_is_not_made_a_tree():
    raw = ["app:", "a", "b", "ls: cannot open directory 'app/b': Permission denied"]
    assert run(ls_recursive, raw, "ls -R app")[0] == raw


def test_odd_names_do_not_break_up_what_find_printed():
    raw = [f"share/manual-pages/{name}" for name in ("a.1", "File::Spec.3", "x=y;z", "b.1")]
    assert paths_in(run(path_list, raw, "find share -type f")[0]) == raw
