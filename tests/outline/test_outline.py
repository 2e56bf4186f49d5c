import sys
from textwrap import dedent

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.cli import cli
from cavefilter.outline.files import describe
from tests.support.product import run

# File name -> its source, a line of dashes, and its outline without the title.
CASES = {
    "a.py": '''
        import os
        LIMIT: int = 3  # at most
        @cache
        async def fetch(
            url: str,  # where
            sep="a  b",
        ) -> bytes:
            """
            Get it.

            More."""
            def inner(): ...
        if os.name == "nt":
            class Box(Base):
                size: int
                def grow(self): ...
        if __name__ == "__main__":
            result = 1
        ---
        2 LIMIT: int = 3  # at most
        3-12 @cache async def fetch(url: str, sep="a  b") -> bytes  # Get it.
        14-16 class Box(Base)
          15 size: int
          16 def grow(self)
        ''',
    "a.jsx": """
        const fs = require("fs");
        /** A shelf. */
        export default class Shelf extends Base {
          static #count = 0;
          get size() { return 1; }
        }
        export const View = async ({ a }) => {
          return <b>{a}</b>;
        }, other = 2;
        module.exports = { run() {}, port: 1 };
        describe("shelf", () => {
          it("holds", () => { const local = 1; });
        });
        start();
        ---
        3-6 export default class Shelf extends Base  // A shelf.
          4 static #count = 0
          5 get size()
        7-9 export const View = async ({ a }) =>
        9 export const other = 2
        10 module.exports = {…}
          10 run()
        11-13 describe("shelf", () => {…}
          12 it("holds", () => {…}
        """,
    "a.ts": """
        export interface Shape<T> {
          /** In metres. */
          area(): number;
        }
        type Id = string | number;
        enum Colour { Red, Blue = 2 }
        namespace Geometry {
          export abstract class Square {
            @Log()
            protected scale(by: number): void {}
          }
        }
        declare function make(id: Id): Shape<Id>;
        ---
        1-4 export interface Shape<T>
          3 area(): number  // In metres.
        5 type Id = string | number
        6 enum Colour
          6 Red
          6 Blue = 2
        7-12 namespace Geometry
          8-11 export abstract class Square
            9-10 @Log() protected scale(by: number): void
        13 declare function make(id: Id): Shape<Id>
        """,
    "a.go": """
        package shop
        const (
            // Small is the default.
            Small = iota
            Large
        )
        var done chan struct{}
        type Cart struct {
            Items []Item // in order
            owner string
        }
        type Payer interface {
            Pay(cents int) error
        }
        // Total adds up.
        func (c *Cart) Total() (int, error) {
            return 0, nil
        }
        ---
        1 package shop
        4 const Small = iota  // Small is the default.
        5 const Large
        7 var done chan struct{}
        8-11 type Cart struct
          9 Items []Item  // in order
          10 owner string
        12-14 type Payer interface
          13 Pay(cents int) error
        16-18 func (c *Cart) Total() (int, error)  // Total adds up.
        """,
    "a.rs": """
        /// A point.
        #[derive(Debug)]
        pub struct Point {
            pub x: f64,
        }
        pub struct Metres(f64);
        impl<T> Shape for Point
        where
            T: Copy,
        {
            fn area(&self) -> f64 { 0.0 }
        }
        ---
        2-5 #[derive(Debug)] pub struct Point  // A point.
          4 pub x: f64
        6 pub struct Metres(f64)
        7-12 impl<T> Shape for Point where T: Copy
          11 fn area(&self) -> f64
        """,
    "A.java": """
        package shop;
        /**
         * A cart.
         */
        public class Cart<T> implements Sized {
            private int count = 0;
            @Override
            public int size() throws Oops { return count; }
            enum State { OPEN; boolean done() { return false; } }
            record Line(int cents) {}
        }
        ---
        1 package shop
        5-11 public class Cart<T> implements Sized  // A cart.
          6 private int count = 0
          7-8 @Override public int size() throws Oops
          9 enum State
            9 OPEN
            9 boolean done()
          10 record Line(int cents) {}
        """,
    "A.cs": """
        namespace Shop;
        /// <summary>
        /// Holds an <see cref="Item"/>.
        /// </summary>
        public class Cart : ISized
        {
            public int Count { get; set; }
        #if DEBUG
            public int Size() => Count;
        #endif
        }
        ---
        namespace Shop
        5-11 public class Cart : ISized  // Holds an Item.
          7 public int Count { get; set; }
          9 public int Size()
        """,
    "a.c": """
        #ifndef A_H
        #define A_H
        #define MAX(a, b) ((a) > (b) ? (a) : (b))
        typedef struct {
            int x; /* across */
        } point;
        /* Adds. */
        static int *add(int a,
                        int b)
        {
            return 0;
        }
        #endif
        ---
        3 #define MAX(a, b) ((a) > (b) ? (a) : (b))
        4-6 typedef struct {…} point
          5 int x  // across
        8-12 static int *add(int a, int b)  // Adds.
        """,
    "a.h": """
        namespace shop {
        template <class T>
        class Cart : public Base {
        public:
            virtual int size() const = 0;
            T first() { return items[0]; }
        };
        }
        extern "C" {
        void reset(void);
        }
        ---
        1-8 namespace shop
          2-7 template <class T> class Cart : public Base
            4 public
            5 virtual int size() const = 0
            6 T first()
        10 void reset(void)
        """,
}
SAVED_AS = {
    "plain": str.encode,
    "no last line end": lambda text: text.rstrip().encode(),
    "crlf and bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


def case(name):
    source, expected = dedent(CASES[name]).lstrip("\n").split("---\n")
    return source, expected.splitlines()


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", CASES)
def test_each_language(name, saved_as):
    source, expected = case(name)
    lines = describe(name, SAVED_AS[saved_as](source)).render(name)[1:]
    if name == "A.cs":
        # The grammar's versions disagree on where such a namespace ends.
        lines[0] = lines[0].partition(" ")[2]
    assert lines == expected


@given(st.sampled_from(sorted(CASES)), st.integers(0, 400), st.integers(0, 60))
def test_half_written_files_give_ranges_inside_the_file(name, start, length):
    source = case(name)[0]
    found = describe(name, (source[:start] + source[start + length :]).encode())
    assert all(1 <= symbol.first <= symbol.last <= found.lines for symbol in found.symbols)


def test_a_syntax_error_is_admitted():
    lines = describe("a.py", b"def a(): ...\n\ndef b(:\n    pass\n").render("a.py")
    assert "1 def a()" in lines and "syntax not understood at line 3" in lines[-1]


def test_long_values_are_cut_and_say_so():
    [symbol] = describe("a.py", b"DATA = [\n" + b"    1,\n" * 500 + b"]\n").symbols
    assert (symbol.signature, symbol.last) == ("DATA = […", 502)


def test_the_command_with_a_script_stdin_and_depth(tmp_path):
    script = b'#!/usr/bin/env python3\n"""Caf\xe9 \x1b[2J"""\nclass A:\n    def b(self): ...\n'
    (tmp_path / "tool").write_bytes(script)
    done = run("outline", "tool", "--depth", "1", cwd=tmp_path)
    assert done.stdout.decode() == "tool (python, 4 lines)  # Caf\ufffd \\x1b[2J\n3-4 class A\n"
    done = run("outline", "-", "--language", "go", stdin=b"")
    assert done.stdout == b"- (go, 0 lines)\n[no declarations]\n"


def test_a_bad_file_is_named_and_the_others_are_outlined(tmp_path):
    for name, data in {"a.txt": b"x", "b.py": b"\x7fELF\0\1", "c.py": b"x = 1"}.items():
        (tmp_path / name).write_bytes(data)
    done = run("outline", "a.txt", "b.py", "gone.py", "c.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, b"c.py (python, 1 line)\n1 x = 1\n")
    causes = (b"a.txt: unknown language", b"b.py: not a text", b"gone.py: No such")
    assert all(cause in done.stderr for cause in causes)


@pytest.mark.parametrize("module", ["tree_sitter", "tree_sitter_go"])
def test_a_missing_extra_says_what_to_install(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "cavefilter.outline.symbols", raising=False)
    done = CliRunner().invoke(cli, ["outline", "-", "--language", "go"], input="package a")
    assert done.exit_code == 1 and "cavefilter[outline]" in done.stderr
