"""JSON read one array element at a time. An hour of frames would take gigabytes as Python objects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ...errors import FaceDynamicsError
from .table import MAX_RECORD, fault

_SPACE = re.compile(r"\s*")
_JSON_LINES = re.compile(r"\{.*\}[ \t]*\n\s*\{")
_MAX_DEPTH = 20  # levels of objects around an array
_DECODER = json.JSONDecoder(parse_int=float)

Item = tuple[str, Any, int]
"""The nearest key above a value, the value, and the line where it starts."""


class JsonStream:
    """Steps through the outer containers itself, and leaves each array element to the standard decoder."""

    def __init__(self, path: Path, text: TextIO) -> None:
        self._path, self._text = path, text
        self._buffer, self._at, self._line, self._ended = "", 0, 1, False

    def items(self) -> Iterator[Item]:
        """Each element of the outermost arrays, and each plain value outside them. JSON Lines count as an array."""
        self._peek()
        if _JSON_LINES.match(self._buffer, self._at):
            while self._peek():
                yield self._item("")
        else:
            yield from self._walk("", 0)
        if self._peek():
            raise self._broken("more follows its end")

    def _walk(self, key: str, depth: int) -> Iterator[Item]:
        if self._peek() == "[":
            for _ in self._members("]"):
                yield self._item(key)
        elif self._peek() == "{" and depth < _MAX_DEPTH:
            for _ in self._members("}"):
                name = str(self._item(key)[1])
                self._expect(":")
                yield from self._walk(name, depth + 1)
        else:
            yield self._item(key)

    def _members(self, closing: str) -> Iterator[None]:
        """Step into a container, and stop before each of its members."""
        self._advance(self._at + 1)
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._expect(",")
        self._expect(closing)

    def _item(self, key: str) -> Item:
        self._peek()
        line = self._line
        try:
            value, end = _DECODER.raw_decode(self._buffer, self._at)
        except json.JSONDecodeError as error:
            self._advance(error.pos)
            raise self._broken(error.msg.lower().removesuffix(" at").removesuffix(" starting")) from error
        except RecursionError as error:
            raise self._broken("it is nested too deeply") from error
        self._advance(end)
        return key, value, line

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._broken(f'expecting "{mark}"')
        self._advance(self._at + 1)

    def _peek(self) -> str:
        """The next character that is not space, with a whole record in the buffer after it; empty at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._advance(space.end())
            if self._ended or len(self._buffer) - self._at >= MAX_RECORD:
                return self._buffer[self._at : self._at + 1]
            more = self._text.read(4 * MAX_RECORD)
            self._buffer, self._at, self._ended = self._buffer[self._at :] + more, 0, not more

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _broken(self, detail: str) -> FaceDynamicsError:
        return fault(self._path, self._line, f"the JSON is cut short or damaged ({detail}). Export the take again.")
