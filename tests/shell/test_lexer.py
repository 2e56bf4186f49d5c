"""The lexer, with bash as its judge."""

import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cavefilter.shell import prefix
from cavefilter.shell.lexer import UNKNOWN_SYNTAX, lex

# `show` prints what a program would receive, and so does `via show`, in place of our prefix.
PRELUDE = r"""
show() { printf '%s\0' "A=${A-}" "$@" END; }
via() { unset CAVEFILTER_CALL; "$@"; }
cavefilter() { "$@"; }
"""
PIECES = [
    *("a", "b c", " ", "\t", "-x", "=", "A=1", "é", "日本", "2", "#", "!", "%", "^", ",", ":", "@"),
    *("'", '"', "''", "'a b'", '"a b"', "'\"'", '"\'"', '"\\""', '"\\a"', '"\\\\"', "'\\'", "'\n'"),
    *("'; show x'", '"&& show"', "'$A'", '"\\$A"', '"a\\\nb"', "'#'", "\r", "]", "' ); '"),
    *(" 2>&1", " 2>/dev/null", " </dev/null", ";", " && show ", "; show ", "\nshow ", "&&\n"),
    *("$A", "\\", "(", ")", "{", "}", "~", "*", "`", "|", "&", " # c\n", "; A='x y' show "),
]
SYNTAX = [*PIECES, "$(", "${", "<<E\n", "\nE\n", "<(", "((", "[[ ", " ]]", "case ", "cavefilter "]


def bash(scripts, folder):
    """Each script's output. One shell evaluates them all, as the client's does one."""
    loop = 'while IFS= read -rd "" text; do eval "$text" </dev/null; printf "\\1"; done'
    data = "".join(f"{script}\0" for script in scripts).encode()
    done = subprocess.run(
        ["bash", "-c", PRELUDE + loop], input=data, cwd=folder, capture_output=True
    )
    assert done.stderr == b""
    return done.stdout.decode().split("\1")[:-1]


def plain_chains(count):
    generator, found = random.Random(1), {}
    while len(found) < count:
        text = "show " + "".join(generator.choices(PIECES, k=generator.randint(0, 7)))
        script = lex(text)
        if not script.obstacle and all(map(is_plain_show, script.parts)):
            found[text] = script
    return found


def is_plain_show(part):
    return (
        part.argv[0] == "show"
        and all(word.is_literal for word in (*part.assignments, *part.words))
        and all(word.text.startswith("A=") for word in part.assignments)
        and set(part.redirects) <= {"2>&1", "2>/dev/null", "</dev/null"}
    )


def predicted(part):
    variable = part.assignments[-1].text if part.assignments else "A="
    return "".join(f"{word}\0" for word in (variable, *part.argv[1:], "END"))


@pytest.mark.posix("bash is the judge")
def test_words_are_those_that_bash_passes(tmp_path):
    chains = plain_chains(3000)

    expected = ["".join(map(predicted, script.parts)) for script in chains.values()]

    assert dict(zip(chains, bash(chains, tmp_path), strict=True)) == dict(
        zip(chains, expected, strict=True)
    )


@pytest.mark.posix("bash is the judge")
def test_a_rewrite_runs_each_part_once_and_can_be_undone(tmp_path):
    chains = plain_chains(2000)

    def rewrites(name):
        ours = f"CAVEFILTER_CALL=x {name}"
        return [prefix.wrap(text, script.parts, ours) for text, script in chains.items()]

    assert bash(rewrites("via"), tmp_path) == bash(chains, tmp_path)
    assert [prefix.without(each)[0] for each in rewrites("'/a b'/cavefilter")] == list(chains)


@pytest.mark.parametrize(
    "template",
    [
        "@show a | @cat",
        "(@show a; @show b) && { @show c; }",
        'show "$(@show a | tr -d "\\0")" ${A:-x} $((1 << 2))',
        "if @show a; then @show b; else @show c; fi",
        "for x in cavefilter show; do @show $x; done",
        "case a in a) @show y;; esac",
        "@cat <<E\ncavefilter show no\nE\n@show yes",
        "@cat <<-'E' | @cat\n\tcavefilter show no\n\tE",
        "x=(cavefilter show); @show ${x[0]}",
        "show 'x && cavefilter show' \"; cavefilter show\" \\; cavefilter show",
        "show a # ; cavefilter show b\n@show c",
        "show $'\\'; cavefilter show' a#b; @show c",
        "[[ a && cavefilter == b ]] || @show a",
        "[[ a == ' ]]; cavefilter show ' ]] || @show a",
        '@show "${A:-"x"}"',
        "@cat <(@show a)",
        "A=1 @show a 2>&1 & wait",
        "! @show a \\\n b",
    ],
)
@pytest.mark.posix("bash is the judge")
def test_unwrapping_takes_out_commands_and_leaves_data(tmp_path, template):
    typed, plain = template.replace("@", "cavefilter "), template.replace("@", "")

    assert prefix.unwrap(typed, lex(typed)) == (plain, False)
    with_prefix, without = bash([typed, plain], tmp_path)
    assert with_prefix == without != ""


@pytest.mark.parametrize(
    ("text", "obstacle"),
    [
        ("a | b", "a pipe"),
        ("a &", "the operator &"),
        ("a $B", "an expansion or substitution"),
        ('a "`b`"', "an expansion or substitution"),
        ("(a)", "a subshell"),
        ("{ a; }", "the keyword {"),
        ("time a", "the keyword time"),
        ("a <<E\nls -la\nE", "a here-document"),
        ("a # b", "a comment"),
        ("; a", "a stray ;"),
        ("A=1; a", "a part with no program"),
        ("a 2>&1 b", "an argument after a redirection"),
    ],
)
def test_anything_but_a_chain_is_named(text, obstacle):
    assert lex(text).obstacle == obstacle


@pytest.mark.parametrize(
    "text", ["a 'b", 'a "b', "a &&", "a $(b", "a <<E\nb", "a >", "a\0", "$(" * 999, "a " * 60_000]
)
def test_unfinished_or_oversized_text_is_refused(text):
    assert lex(text).obstacle == UNKNOWN_SYNTAX


@settings(max_examples=500)
@given(st.one_of(st.text(), st.lists(st.sampled_from(SYNTAX)).map("".join)))
def test_any_text_is_lexed_or_refused_and_unwrapping_only_deletes(text):
    script = lex(text)
    for part in script.parts:
        assert all(part.start <= word.start < word.end <= part.end for word in part.words)
        assert part.end <= len(text)
    remaining = iter(text)
    assert all(char in remaining for char in prefix.unwrap(text, script)[0])
