"""Java's regular expressions as RE2's, which DuckDB runs."""

import re
from dataclasses import dataclass

from upwell.spark.errors import AnalysisError, UnsupportedError

LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_SPACES = r"\t-\r "
_SETS = {
    "s": _SPACES,
    "S": r"\x00-\x08\x0e-\x1f!-\x{10ffff}",
    "h": r" \t\xa0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}",
    "v": rf"\x0b\f{LINE_ENDS}",
    **{letter: f"\\{letter}" for letter in "dDwW"},
}
_POSIX = "Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space"
_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\[pP](?:\{\w+\}|\w)|\\u[0-9a-fA-F]{4}|\\x(?:[0-9a-fA-F]{2}|\{[0-9a-fA-F]+\})|\\.|\[\^?\]?|&&|.",
    re.DOTALL,
)
_GROUP = re.compile(r"\((?:\?(?:<([A-Za-z]\w*)>|([is]*)([:)])))?")
_REPEAT = re.compile(r"([*+?]|\{(\d+)(?:,\d*)?\})([?+]?)")


@dataclass(frozen=True)
class Regex:
    """`groups` has the name of each group, or None. One that `may_be_empty` can match without taking a character.

    Java's $ matches before the end of a last line too. One that is last takes that end, as a group after `groups`.
    """

    text: str
    groups: tuple[str | None, ...]
    may_be_empty: bool
    is_anchored: bool
    takes_line_end: bool
    has_inner_dollar: bool


def _escaped(character: str) -> str:
    return character if character.isalnum() else f"\\x{{{ord(character):x}}}"


def _escape(token: str, pattern: str, *, in_set: bool) -> str:
    letter, name = token[1], token[2:].strip("{}")
    members = _SETS.get(letter)
    if letter in "pP" and re.fullmatch(_POSIX, name):
        members = f"[:{'^' * (letter == 'P')}{name.lower()}:]"
    elif letter in "pP" and re.fullmatch("[LMNPSZ][a-z]?|C[cf]", name):
        members = f"\\{letter}{{{name}}}"
    if members:
        return members if in_set else f"[{members}]"
    if letter == "Q":
        return "".join(map(_escaped, token[2:].removesuffix(r"\E")))
    if letter in "ux" and name and not 0xD800 <= int(name, 16) <= 0xDFFF:
        return f"\\x{{{name}}}"
    if letter in "tnrfa" or (letter in "bBAz" and not in_set):
        return token
    if letter.isalnum():
        raise UnsupportedError(f"{token} in the regular expression {pattern!r}")
    return _escaped(letter)


def _may_have_foreign_case(pattern: str) -> bool:
    """Java ignores only the case of ASCII, and RE2 that of all letters."""
    return bool(re.search(r"\\[pPux]", pattern)) or any(not one.isascii() and one.swapcase() != one for one in pattern)


class _Translator:
    """Each method reads a part of the pattern, adds it to `text`, and says whether it may be empty."""

    def __init__(self, pattern: str) -> None:
        self.pattern, self.at, self.text = pattern, 0, ""
        self.groups: list[str | None] = []
        self.is_dot_all = self.is_anchored = self.takes_line_end = self.has_inner_dollar = False

    def choices(self) -> bool:
        any_empty, all_empty = False, True
        while self.at < len(self.pattern) and self.pattern[self.at] != ")":
            if self.pattern[self.at] == "|":
                self.text += self._next()
                any_empty, all_empty = any_empty or all_empty, True
            else:
                is_empty = self._atom()
                all_empty &= self._repeat() or is_empty
        return any_empty or all_empty

    def _next(self) -> str:
        if not (token := _TOKEN.match(self.pattern, self.at)) or token[0] == "\\":
            raise self.malformed()
        self.at = token.end()
        return token[0]

    def _atom(self) -> bool:
        if group := _GROUP.match(self.pattern, self.at):
            return self._group(group)
        token = self._next()
        if token in "*+?{":
            raise self.malformed()
        if token[0] == "[":
            self._set(token)
        elif token[0] == "\\":
            self.text += _escape(token, self.pattern, in_set=False)
        elif token == ".":
            self.text += "(?s:.)" if self.is_dot_all else f"[^{LINE_ENDS}]"
        elif token == "$" and self.at == len(self.pattern):
            self.text += rf"(\r\n|[{LINE_ENDS}]|)$"
            self.takes_line_end = True
        else:
            self.text += token
            self.has_inner_dollar |= token == "$"
        is_anchor = token in ("^", "$", r"\b", r"\B", r"\A", r"\z")
        self.is_anchored |= is_anchor
        return is_anchor

    def _group(self, opening: re.Match[str]) -> bool:
        self.at, was_dot_all = opening.end(), self.is_dot_all
        if self.pattern.startswith("?", self.at):
            raise self._unsupported(self.pattern[opening.start() : self.at + 2])
        self.text += opening[0] if opening[3] else "("
        self.is_dot_all |= "s" in (opening[2] or "")
        if "i" in (opening[2] or "") and _may_have_foreign_case(self.pattern):
            raise self._unsupported("ignoring the case of more than ASCII")
        if opening[3] == ")":
            return True
        if not opening[3]:
            self.groups.append(opening[1])
        is_empty = self.choices()
        self.text += self._next()
        self.is_dot_all = was_dot_all
        return is_empty

    def _set(self, opening: str) -> None:
        self.text += opening.replace("]", r"\]")
        while (token := self._next()) != "]":
            if token[0] == "[" or token == "&&":
                raise self._unsupported("a set within a set")
            self.text += _escape(token, self.pattern, in_set=True) if token[0] == "\\" else token
            if token[1:] in _SETS and self.pattern.startswith("-", self.at):
                self.text += _escaped(self._next())
        self.text += "]"

    def _repeat(self) -> bool:
        if not (repeat := _REPEAT.match(self.pattern, self.at)):
            return False
        if repeat[3] == "+":
            raise self._unsupported(repeat[0])
        self.at, self.text = repeat.end(), self.text + repeat[0]
        return repeat[1] in "*?" or int(repeat[2] or 1) == 0

    def _unsupported(self, part: str) -> UnsupportedError:
        return UnsupportedError(f"{part} in the regular expression {self.pattern!r}")

    def malformed(self) -> AnalysisError:
        return AnalysisError(f"the regular expression {self.pattern!r} is malformed")


def translate_regex(pattern: str) -> Regex:
    translator = _Translator(pattern)
    may_be_empty = translator.choices()
    if translator.at < len(pattern):
        raise translator.malformed()
    anchors = translator.is_anchored, translator.takes_line_end, translator.has_inner_dollar
    return Regex(translator.text, tuple(translator.groups), may_be_empty, *anchors)
