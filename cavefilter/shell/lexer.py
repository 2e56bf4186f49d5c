"""Finds the simple commands in shell text, with their offsets. It gives up rather than guess.

`A=1 make -s && ls 'a b' 2>&1` has two parts, with the words `make`, `-s` and `ls`, `a b`.
"""

from __future__ import annotations

from cavefilter.shell import is_assignment

UNKNOWN_SYNTAX = "syntax that is not understood"
_LONGEST = 100_000
_DEEPEST = 20
_ENDS_WORD = frozenset(" \t\n;&|()<>")
_OPERATORS = (";;&", "&&", "||", ";;", ";&", "|&", ";", "|", "&", "\n", "(", ")")
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_JOINERS = ("&&", "||", ";", "\n")
# A command may start straight after these.
_KEYWORDS = frozenset(
    {"!", "{", "}", "do", "done", "elif", "else", "esac", "fi", "if", "then", "until", "while"}
)
# These start syntax whose words are not a command's arguments.
_CLAUSES = frozenset({"case", "coproc", "for", "foreach", "function", "repeat", "select", "time"})


class Word:
    """One shell word. `text` has no quotes, and is what the program receives if `is_literal`."""

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.text = ""
        self.has_expansion = False
        self.has_pattern = False

    @property
    def is_literal(self) -> bool:
        return not (self.has_expansion or self.has_pattern)


class Part:
    """One simple command. `joiner` is the operator before it, and "" for the first."""

    def __init__(self, start: int, joiner: str, is_substituted: bool) -> None:
        self.start = self.end = start
        # Its output becomes a word of another command.
        self.is_substituted = is_substituted
        self.joiner = joiner
        self.assignments: list[Word] = []
        self.words: list[Word] = []
        self.redirects: list[str] = []  # such as "2>&1"
        self.targets: list[tuple[str, Word]] = []  # the same, as "2>&" and the word

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]


class Script:
    """Lexed text. `obstacles` name whatever makes it more than a chain of simple commands."""

    def __init__(self, parts: list[Part], obstacles: list[str], understood: int) -> None:
        self.parts = parts
        # How many characters were read.
        self.understood = understood
        self.obstacles = obstacles
        self.obstacle = obstacles[0] if obstacles else ""


def lex(text: str) -> Script:
    """The simple commands in `text`, nested ones too, as far as its syntax is understood."""
    is_whole = len(text) <= _LONGEST and "\0" not in text
    lexer = _Lexer(text if is_whole else text[:_LONGEST].partition("\0")[0].rpartition(" ")[0])
    try:
        lexer.read_commands(0)
    except UnknownSyntaxError:
        is_whole = False
    parts = sorted(lexer.parts, key=lambda part: part.start)
    return Script(parts, [*lexer.obstacles] if is_whole else [UNKNOWN_SYNTAX], lexer.at)


class UnknownSyntaxError(Exception):
    """The lexer stops here, as it would have to guess."""


class _Scanner:
    """A position in shell text, and the ways to move past what holds no commands."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.obstacles: dict[str, None] = {}
        # Those that start on the next line: each one's delimiter, and whether tabs may precede it.
        self.here_documents: list[tuple[str, bool]] = []

    def note(self, obstacle: str) -> None:
        self.obstacles[obstacle] = None

    def skip_blanks(self) -> bool:
        """Move to the next token, and say whether there is one."""
        text = self.text
        while self.at < len(text):
            if text[self.at] in " \t":
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.note("a line continuation")
                self.at += 2
            elif text[self.at] == "#":
                self.note("a comment")
                self.at = self.end_of_line()
            else:
                return True
        return False

    def end_of_line(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end

    def skip_here_documents(self) -> None:
        for delimiter, strips_tabs in self.here_documents:
            line = None
            while line != delimiter:
                if self.at >= len(self.text):
                    raise UnknownSyntaxError
                end = self.end_of_line()
                line = self.text[self.at : end].lstrip("\t" if strips_tabs else "")
                self.at = min(end + 1, len(self.text))
        self.here_documents.clear()

    def skip_past(self, closer: str) -> str:
        """Move past `closer`, and return the text before it."""
        start, end = self.at, self.text.find(closer, self.at)
        if end < 0:
            raise UnknownSyntaxError
        self.at = end + len(closer)
        return self.text[start:end]

    def skip_escaped_past(self, closer: str) -> None:
        while self.at < len(self.text):
            char = self.text[self.at]
            self.at += 2 if char == "\\" else 1
            if char == closer:
                return
        raise UnknownSyntaxError

    def skip_brackets(self, opener: str, closer: str) -> None:
        """Move past balanced brackets. Quoting in them has rules of its own, so it is refused."""
        level = 0
        while self.at < len(self.text) and self.text[self.at] not in "'\"`\\":
            level += (self.text[self.at] == opener) - (self.text[self.at] == closer)
            self.at += 1
            if level == 0:
                return
        raise UnknownSyntaxError


class _Lexer(_Scanner):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.parts: list[Part] = []
        self._open_words = 0

    def read_commands(self, depth: int) -> None:
        """Read to the end of the text or, when nested, past the closing parenthesis."""
        if depth > _DEEPEST:
            raise UnknownSyntaxError
        joiner, after_command = "", False
        while self.skip_blanks():
            operator = self.operator()
            if not operator:
                self.read_part(joiner, depth)
                after_command = True
                continue
            self.at += len(operator)
            if operator == ")" and depth:
                return
            if operator == "(":
                self.note("a subshell")
                self.read_parenthesised(depth)
            elif operator not in _JOINERS:
                self.note("a pipe" if operator[0] == "|" else f"the operator {operator}")
            elif not after_command and operator != "\n":
                self.note(f"a stray {operator}")
            if operator == "\n":
                self.skip_here_documents()
            if after_command:
                joiner, after_command = operator, False
        if depth or self.here_documents or (joiner in ("&&", "||") and not after_command):
            raise UnknownSyntaxError

    def operator(self) -> str:
        if self.text[self.at] not in _ENDS_WORD or self.text.startswith("&>", self.at):
            return ""
        return next((each for each in _OPERATORS if self.text.startswith(each, self.at)), "")

    def read_part(self, joiner: str, depth: int) -> None:
        part = Part(self.at, joiner, self._open_words > 0)
        while self.skip_blanks() and not self.operator():
            if not self.read_redirect(part, depth):
                word = self.read_word(depth)
                source = self.text[word.start : word.end]
                if part.words:
                    if part.redirects:
                        self.note("an argument after a redirection")
                    part.words.append(word)
                elif is_assignment(source):
                    part.assignments.append(word)
                elif not self.read_keyword(source, depth):
                    part.words.append(word)
                    self.parts.append(part)
            part.end = self.at
        if not part.words:
            self.note("a part with no program")

    def read_keyword(self, source: str, depth: int) -> bool:
        if source in _KEYWORDS or source in _CLAUSES or source in ("[[", "]]", "in"):
            self.note(f"the keyword {source}")
        if source == "case" and depth:  # its patterns would close the parenthesis
            raise UnknownSyntaxError
        if source == "[[":
            self.skip_condition(depth)
        return source in _KEYWORDS or source == "[["

    def skip_condition(self, depth: int) -> None:
        """Between `[[` and `]]`, operators join tests and not commands."""
        while self.skip_blanks():
            if self.text[self.at] in _ENDS_WORD:
                self.at += 1
            elif self.text[self.read_word(depth).start : self.at] == "]]":
                return
        raise UnknownSyntaxError

    def read_redirect(self, part: Part, depth: int) -> bool:
        text, start = self.text, self.at
        while text[start : start + 1].isdigit() and text[start].isascii():
            start += 1
        if text[start : start + 1] not in ("<", ">", "&") or text.startswith(("<(", ">("), start):
            return False
        operator = next((each for each in _REDIRECTS if text.startswith(each, start)), "")
        if not operator or (operator[0] == "&" and start > self.at):
            return False
        spelling = text[self.at : start] + operator
        self.at = start + len(operator)
        if not self.skip_blanks():
            raise UnknownSyntaxError
        target = self.read_word(depth)
        part.redirects.append(spelling + text[target.start : target.end])
        part.targets.append((spelling, target))
        if not part.words:
            self.note("a redirection before the program")
        if operator in ("<<", "<<-"):
            self.note("a here-document")
            self.here_documents.append((target.text, operator == "<<-"))
        return True

    def read_word(self, depth: int) -> Word:
        text, word, pieces = self.text, Word(self.at), []
        self._open_words += 1
        while self.at < len(text):
            char = text[self.at]
            if char in "<>" and text.startswith("(", self.at + 1):
                self.note("a process substitution")
                word.has_expansion = True
                self.at += 2
                self.read_commands(depth + 1)
            elif char == "(" and self.at > word.start and text[self.at - 1] in "=?*+@!":
                self.note("an array or extended pattern")
                word.has_expansion = True
                self.skip_brackets("(", ")")
            elif char in _ENDS_WORD:
                break
            elif char == "'":
                self.at += 1
                pieces.append(self.skip_past("'"))
            elif char == '"':
                pieces.append(self.read_double_quoted(word, depth))
            elif char == "\\":
                self.note("a backslash outside quotes")
                pieces.append(text[self.at + 1 : self.at + 2].strip("\n"))
                self.at = min(self.at + 2, len(text))
            elif char in "$`":
                pieces.append(self.read_expansion(word, depth, quoted=False))
            else:
                word.has_pattern |= char in "*?[" or self.is_special_here(word, char)
                pieces.append(char)
                self.at += 1
        if self.at == word.start:
            raise UnknownSyntaxError
        self._open_words -= 1
        word.end, word.text = self.at, "".join(pieces)
        return word

    def is_special_here(self, word: Word, char: str) -> bool:
        """Whether an unquoted `char` starts a tilde, brace or (in zsh) `=program` expansion."""
        if char == "~":
            return self.at == word.start or self.text[self.at - 1] in "=:"
        return char in "{}" or (char == "=" and self.at == word.start)

    def read_double_quoted(self, word: Word, depth: int) -> str:
        text = self.text
        pieces: list[str] = []
        self.at += 1
        while self.at < len(text):
            char = text[self.at]
            if char == '"':
                self.at += 1
                return "".join(pieces)
            # A dollar that ends a regular expression or one of its branches is plain text.
            if char in "$`" and not text.startswith(('$"', "$|", "$)"), self.at):
                pieces.append(self.read_expansion(word, depth, quoted=True))
            elif char == "\\" and text[self.at + 1 : self.at + 2] in ("$", "`", '"', "\\", "\n"):
                pieces.append(text[self.at + 1].strip("\n"))
                self.at += 2
            else:
                pieces.append(char)
                self.at += 1
        raise UnknownSyntaxError

    def read_expansion(self, word: Word, depth: int, quoted: bool) -> str:
        self.note("an expansion or substitution")
        word.has_expansion = True
        text, start = self.text, self.at
        self.at += 1
        following = text[self.at : self.at + 1]
        if text[start] == "`":
            self.skip_escaped_past("`")
        elif following == "(":
            self.at += 1
            self.read_parenthesised(depth)
        elif following in ("{", "["):
            self.skip_brackets(following, "}" if following == "{" else "]")
        elif following == "'" and not quoted:
            self.at += 1
            self.skip_escaped_past("'")
        elif following == "$":
            self.at += 1
        return text[start : self.at]

    def read_parenthesised(self, depth: int) -> None:
        if self.text.startswith("(", self.at):  # arithmetic
            self.at -= 1
            self.skip_brackets("(", ")")
        else:
            self.read_commands(depth + 1)
