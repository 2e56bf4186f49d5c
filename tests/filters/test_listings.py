import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.filters import paths
from cavefilter.filters.files import ls, path_list
from tests.filters.spans import FILTERS, paths_in, run

ls_recursive = FILTERS["ls-recursive"]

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
    lines = paths.overview(entries, room, keep_order)
    marker = re.compile(r" ?\[(\d+) entr(?:y|ies) left out\]")
    counted = sum(map(int, marker.findall("\n".join(lines))))
    label = "Largest or unusual:"
    at = next((at for at, line in enumerate(lines) if line.startswith(label)), len(lines))
    unusual = (re.sub("^  ?", "", line.removeprefix(label)) for line in lines[at:])
    read = paths_in(filter(None, (*(marker.sub("", line) for line in lines[:at]), *unusual)))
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
    assert shown == [
        "./lib/… [2700 entries left out] ./vendor/… [2700 entries left out]",
        "(5400 entries)",
    ]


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


@pytest.mark.parametrize(
    ("size", "human"), [(1023, "1023"), (1024, "1K"), (8414, "8.2K"), (1_572_864, "1.5M")]
)
def test_sizes_in_a_folder_are_human(size, human):
    shown, _ = run(ls, ["total 8", long_line("a", size), long_line("b", size)], "ls -l")
    assert shown[1].endswith(f"a {human}, b {human}")


@pytest.mark.parametrize(
    ("total", "command"),
    [
        ([], "ls -l a b"),
        (["total 8"], "ls -l --block-size=1"),
        (["total 8"], "ls -l --block-size=1K"),
    ],
)
def test_sizes_of_named_files_and_in_chosen_units_stay_exact(total, command):
    shown, _ = run(ls, [*total, long_line("a", 14_000), long_line("b", 14_001)], command)
    assert shown[1].endswith("a 14000, b 14001")


def test_dot_stays_where_it_was_asked_for():
    raw = [long_line(name, mode="drwxr-xr-x") for name in (".", "..", "docs")]
    assert run(ls, raw, "ls -ld . .. docs")[0][1].endswith(" ./, ../, docs/")


def test_names_that_ls_quoted_are_not_quoted_again():
    raw = [long_line(name) for name in ("'a b'", " c", " d")]
    assert run(ls, raw, "ls -l")[0][1].endswith(" 'a b' 10, c 10, d 10")


@pytest.mark.parametrize("name", ['"open', '"a b', """both ' and " inside""", 'say "a b"'])
def test_names_with_quotes_read_back(name):
    assert paths_in(paths.tree([(name, ""), ("z", "")])) == [name, "z"]


def test_only_a_whole_listing_is_counted():
    names = [f"file{number}" for number in range(25)]
    dots = [long_line(name, mode="drwxr-xr-x") for name in (".", "..")]
    assert run(ls, ["total 8", *dots, *map(long_line, names)], "ls -la")[0][-1] == "(25 entries)"
    assert run(path_list, names, "ls")[0] == [" ".join(names), "(25 entries)"]
    assert run(path_list, names, "ls", "head -25")[0] == [" ".join(names)]
    assert run(path_list, [*names, "a: b"], "ls")[0] == [" ".join(names), "a: b"]


def test_a_sorted_listing_over_the_budget_keeps_both_ends():
    shown, _ = run(path_list, [f"f{number}" for number in range(900)], "ls -tr", budget=100)
    first, last = shown[0].split(), shown[2].split()
    assert (first[0], last[-1]) == ("f0", "f899")
    assert shown[1] == f"[{900 - len(first) - len(last)} entries left out]"


def test_what_echo_prints_between_listings_is_no_entry():
    raw = [*"abcd", "DONE", *"efgh"]
    assert run(path_list, raw, "ls x", "echo DONE", "ls y")[0] == ["a b c d", "DONE", "e f g h"]


@pytest.mark.parametrize(("heading", "command"), [([], "grep -rl k ."), (["Found 6 files"], "rg")])
def test_files_that_match_are_grouped_whatever_their_order(heading, command):
    raw = [f"{top}-with-a-long-name/{name}.py" for name in "abc" for top in ("lib", "app")]
    assert run(path_list, heading + raw, command)[0] == [
        *heading,
        "lib-with-a-long-name/: a.py b.py c.py",
        "app-with-a-long-name/: a.py b.py c.py",
    ]


def test_the_common_folder_of_very_deep_paths():
    deep = "a/" * 200_000
    assert paths.common_folder([f"top/{deep}x", f"top/ab/{deep}y"]) == "top/"


def test_a_huge_folder_name_is_not_repeated_for_each_entry():
    names = [str(number) for number in range(20_000)]
    raw = ["a" * 100_000 + ":", *names]
    assert run(ls_recursive, raw, "ls -R")[0] == raw
    drawn = ["|-- " + "a" * 100_000, *(f"|   |-- {name}" for name in names)]
    assert run("tree", drawn, "tree")[0][1:] == [f"   {name}" for name in names]


def test_an_empty_folder_still_shows_something():
    raw = ["total 0", *(long_line(name, mode="drwxr-xr-x") for name in (".", ".."))]
    assert run(ls, raw, "ls -la")[0][1].endswith("./, ../")


def test_a_long_listing_over_the_budget_names_its_folders_and_counts_the_rest():
    raw = [*(long_line(f"f{n}") for n in range(900)), long_line("zz", mode="drwxr-xr-x")]
    shown, cut = run(ls, raw, "ls -l", budget=200)
    assert cut
    assert shown[-2].startswith("Largest or unusual: zz/")
    assert shown[2] == f"[{901 - ' '.join(shown).count('Mar 3')} entries left out]"
    assert shown[-1] == "(901 entries)"


def test_a_fragment_of_a_tree_keeps_its_depths():
    raw = ["│   │   └── a.py", "│   └── b.py", "└── c.py"]
    assert run("tree", raw, "tree", "tail -3")[0] == ["     a.py", "   b.py", " c.py"]


def test_a_dependency_tree_is_not_a_folder_tree():
    raw = ["app v1", "├── serde v1", "│   └── derive v1"]
    assert run("tree", raw, "cargo tree")[0] == raw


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
