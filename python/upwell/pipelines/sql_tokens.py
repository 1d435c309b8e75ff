"""Reads the statements of a Spark SQL file word by word. Queries and expressions are handed on as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn

from upwell.pipelines.errors import PipelineError, Place

_TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?\*/)
      | (?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | (?P<quoted>`(?:[^`]|``)*`)
      | (?P<word>\w+)
      | (?P<unclosed>['"`]|/\*)
      | (?P<symbol>=>|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "0": "\0", "%": "\\%", "_": "\\_"}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    end: int


class Statement:
    def __init__(self, text: str, start: Place) -> None:
        self._text = text
        self._start = start
        self._tokens = list(tokenize(text, start))
        self._at = 0

    def rewritten(self, rewrite: Callable[[str], str]) -> "Statement":
        """With `rewrite` applied to each line that is not a comment."""
        parts = re.split(r"(?<=\n)", self._text)
        return Statement(
            "".join(part if part.lstrip().startswith("--") else rewrite(part) for part in parts), self._start
        )

    @property
    def place(self) -> Place:
        return _advance(self._start, self._text, len(self._text) if self.at_end else self._tokens[self._at].start)

    @property
    def at_end(self) -> bool:
        return self._at == len(self._tokens)

    @property
    def at_string(self) -> bool:
        return not self.at_end and self._tokens[self._at].kind == "string"

    def peek(self, *choices: str) -> bool:
        """Whether one of these runs of words comes next."""
        return any(
            [token.text.upper() for token in self._tokens[self._at : self._at + len(words)]] == words
            for words in map(str.split, choices)
        )

    def accept(self, *choices: str) -> bool:
        for choice in choices:
            if self.peek(choice):
                self._at += len(choice.split())
                return True
        return False

    def expect(self, *choices: str) -> None:
        if not self.accept(*choices):
            self.fail_expecting(" or ".join(choices))

    def expect_end(self) -> None:
        if not self.at_end:
            self.fail_expecting("the end of the statement")

    def fail_expecting(self, wanted: str) -> NoReturn:
        found = "the statement ends" if self.at_end else f"found {self._tokens[self._at].text}"
        raise PipelineError(f"expected {wanted}, but {found}", self.place)

    def name(self) -> str:
        token = self._take("a name", "word", "quoted")
        return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text

    def qualified_name(self) -> list[str]:
        parts = [self.name()]
        while self.accept("."):
            parts.append(self.name())
        return parts

    def string(self) -> str:
        text = self._take("text in quotes", "string").text
        if text[0] in "rR":
            return text[2:-1]
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1], flags=re.DOTALL)

    def setting(self) -> str:
        """A key or a value, with or without quotes."""
        return self.string() if self.at_string else ".".join(self.qualified_name())

    def items[T](self, read: Callable[[], T]) -> list[T]:
        """A list with commas, with or without parentheses."""
        is_enclosed = self.accept("(")
        items = [read()]
        while self.accept(","):
            items.append(read())
        if is_enclosed:
            self.expect(")")
        return items

    def until(self, wanted: str, *stops: str) -> str:
        """The text up to the first of `stops` that is outside parentheses, or to the end."""
        first, depth = self._at, 0
        while not self.at_end and not (depth == 0 and self.peek(*stops)):
            depth += self.peek("(") - self.peek(")")
            self._at += 1
        if self._at == first:
            self.fail_expecting(wanted)
        return self._text[self._tokens[first].start : self._tokens[self._at - 1].end]

    def column_type(self, *stops: str) -> str:
        """Commas may stand inside the angle brackets of a type."""
        text = self.until("a type", ",", ")", "COMMENT", *stops)
        while text.count("<") > text.count(">") and self.accept(","):
            text += ", " + self.until("a type", ",", ")", "COMMENT", *stops)
        return text

    def _take(self, wanted: str, *kinds: str) -> Token:
        if self.at_end or self._tokens[self._at].kind not in kinds:
            self.fail_expecting(wanted)
        self._at += 1
        return self._tokens[self._at - 1]


def statements(file: str, text: str) -> Iterator[Statement]:
    tokens: list[Token] = []
    for token in tokenize(text + "\n;", Place(file, 1)):
        if token.text != ";":
            tokens.append(token)
        elif tokens:
            start = tokens[0].start
            yield Statement(text[start : tokens[-1].end], _advance(Place(file, 1), text, start))
            tokens = []


def tokenize(text: str, place: Place) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "unclosed":
            raise PipelineError(f"this {match[0]} is never closed", _advance(place, text, match.start()))
        if match.lastgroup and match.lastgroup != "blank":
            yield Token(match.lastgroup, match[0], match.start(), match.end())


def _advance(start: Place, text: str, offset: int) -> Place:
    return Place(start.file, start.line + text.count("\n", 0, offset))
