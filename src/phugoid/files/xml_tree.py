"""XML as a tree whose elements know their line. No DTD is read and no entity is expanded."""

import math
import re
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray

MAX_DEPTH = 100
MAX_ELEMENTS = 500_000

_OUTSIDE_DTD = re.compile(
    r"(?P<doctype><!DOCTYPE\s{1,99}[\w:]{1,99})"
    r"""(?P<reference>\s+(?:SYSTEM|PUBLIC)(?:\s+(?:"[^"<]*"|'[^'<]*')){1,2})"""
)


@dataclass(eq=False)
class XmlElement:
    """An element of an XML file. Its methods raise `InputError` with the line."""

    tag: str  # without any namespace
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["XmlElement"] = field(default_factory=list)
    text_pieces: list[str] = field(default_factory=list)  # comments and children cut the text

    @property
    def text(self) -> str:
        return "".join(self.text_pieces).strip()

    def error(self, problem: str) -> InputError:
        return InputError(f"line {self.line}: {problem}")

    def all(self, *tags: str) -> list["XmlElement"]:
        """Return the children that have one of the tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, *tags: str) -> "XmlElement":
        """Return the only child that has one of the tags."""
        found = self.all(*tags)
        if len(found) != 1:
            raise self.error(f"<{self.tag}> needs one <{tags[0]}>, not {len(found)}.")
        return found[0]

    def allow_only(self, *tags: str) -> None:
        """Refuse any child but these, since passing over it could change the values."""
        for child in self.children:
            if child.tag not in tags:
                raise child.error(f"<{child.tag[:60]}> inside <{self.tag}> is not supported.")

    def attribute(self, key: str) -> str:
        """Return an attribute that must be there."""
        if key not in self.attributes:
            raise self.error(f"<{self.tag}> needs the attribute {key}.")
        return self.attributes[key].strip()

    def number_attribute(self, key: str) -> float | None:
        """Return an attribute as a finite number, or None if it is absent."""
        return self._finite(self.attribute(key)) if key in self.attributes else None

    def number(self) -> float:
        """Return the text as a finite number."""
        self.allow_only()
        return self._finite(self.text)

    def numbers(self) -> FloatArray:
        """Return the text as a list of numbers, separated by commas or white space."""
        self.allow_only()
        return np.array([self._finite(word) for word in re.findall(r"[^\s,]+", self.text)])

    def _finite(self, word: str) -> float:
        """Read a number as XML formats prescribe it: with a decimal point, and not grouped."""
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or "_" in word:
            raise self.error(f"{word!r:.40} in <{self.tag}> is not a number.")
        return number


def parse_xml(text: str) -> XmlElement:
    """Return the root element."""
    # The parser takes nothing before the declaration, not even an empty line.
    stripped = text.lstrip()
    lines_before = text.count("\n", 0, len(text) - len(stripped))
    # Told that there is no DTD, the parser refuses an unknown entity in an attribute; told of one
    # that it has not read, it would drop the entity without a word.
    return _XmlTreeBuilder(lines_before).build(_OUTSIDE_DTD.sub(_without_reference, stripped))


def _without_reference(declaration: re.Match[str]) -> str:
    """Keep the line ends of a reference to a DTD, so that later lines keep their numbers."""
    return declaration["doctype"] + "\n" * declaration["reference"].count("\n")


class _XmlTreeBuilder:
    def __init__(self, lines_before: int) -> None:
        self._lines_before = lines_before
        self._count = 0
        self._open = [XmlElement("file", 1)]  # from the file down to the present element
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_NEVER)
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._add_text
        self._parser.EntityDeclHandler = self._refuse_entity
        self._parser.SkippedEntityHandler = self._refuse_entity

    def build(self, text: str) -> XmlElement:
        try:
            self._parser.Parse(text, True)
        except expat.ExpatError as error:
            raise InputError(
                f"line {error.lineno + self._lines_before}: this is not well-formed XML "
                f"({expat.ErrorString(error.code)}). Correct it; if it is cut off, save it again."
            ) from None
        return self._open[0].children[0]

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._lines_before

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        element = XmlElement(tag.rpartition(":")[2], self._line, attributes)
        self._count += 1
        if len(self._open) > MAX_DEPTH or self._count > MAX_ELEMENTS:
            limits = f"a file may have {MAX_ELEMENTS} elements, nested {MAX_DEPTH} deep."
            raise element.error(limits)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _end(self, tag: str) -> None:
        self._open.pop()

    def _add_text(self, piece: str) -> None:
        self._open[-1].text_pieces.append(piece)

    def _refuse_entity(self, name: str, *details: object) -> NoReturn:
        raise InputError(
            f"line {self._line}: the entity {name!r:.40} is not expanded. Write its content in "
            "its place."
        )
