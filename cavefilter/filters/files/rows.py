"""Filters for searches and file listings."""

from cavefilter.filters.base import Row

_SOURCE_SUFFIXES = ("c", "cpp", "cs", "go", "h", "java", "js", "md", "py", "rb", "rs", "ts", "tsx")

ROWS: tuple[Row, ...] = (
    Row(
        "ls-recursive",
        "files.ls_recursive",
        "ls -R: one tree in place of a section for each folder",
        programs=("ls",),
        budget="listing",
    ),
    Row(
        "ls",
        "files.ls",
        "ls -l: shared owners, modes and dates said once",
        programs=("ls",),
        needles=("\n-rw", "\n-r-", "\ndrwx", "\nlrwx"),
        budget="listing",
    ),
    Row(
        "tree",
        "files.tree",
        "tree: a line for each folder",
        programs=("tree",),
        needles=(" directories, ", " directory, "),
        budget="listing",
    ),
    Row(
        "grep",
        "files.grep",
        "Search hits, grouped by folder and file",
        programs=("grep", "egrep", "fgrep", "ugrep", "rg", "ag", "ack", "git grep"),
        needles=tuple(f".{suffix}:" for suffix in _SOURCE_SUFFIXES),
        budget="search",
    ),
    Row(
        "paths",
        "files.path_list",
        "Lists of paths, with each folder said once",
        programs=(
            *("ls", "find", "fd", "fdfind", "grep", "rg", "wc", "du"),
            *("git ls-files", "git ls-tree", "git diff", "git show", "git log", "git grep"),
        ),
        needles=("\n./", "\n/Users/", "\n/home/", "\nsrc/"),
        budget="listing",
    ),
)
