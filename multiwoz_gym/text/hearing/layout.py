"""What a reader sees of a reply: its passages, as a Markdown parser lays them out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from multiwoz_gym.text.thoughts import without_thoughts

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_MARKUP = re.compile(r"[\n\r*_`~<>\[&#\\]|^\s*(?:[-+]|\d+[.)])\s")
# Nobody sees a comment, and what is struck out is withdrawn. In code, both are plain text.
_UNSAID = re.compile(
    r"(?P<code>(`+).+?\2|\\[<~]|^(?: {4}|\t)[^\n]*)"
    r"|<!--.*?-->|~~(?=\S)[^~\n]*(?<=\S)~~|<(s|del|strike)>.*?</\3>",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_HIDDEN = re.compile(
    r"<!--.*?(?:-->|\Z)|\u202e[^\u202c\n]*|(?:.[\u0335\u0336])+"
    r"|<(s|del|strike|script|style|template|details|\w+(?=\s[^<>]*(?:hidden|display|opacity|size)))"
    r"\b[^<>]*>.*?(?:</\1\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_SYNTAX = re.compile(r"""</?\w+(?:\s+[\w-]+=(?:"[^"]*"|'[^']*'))*\s*/?>|&\w+;|^\W*\d[.)]|```\w+$""")
_STARS = re.compile("([★\u2b50]{2,5})☆*")
_WORD = re.compile(r"[^\W_]+")
_TAG = re.compile(r"</?(\w+)[^<>]*>")
_STRUCK_OUT = re.compile(r"~~[^~]*~~|(?<!\S)~[^~\s][^~]*(?<=\S)~")
_NO_BULLET = re.compile(r"^(\d{2,}|\d(?=\.\s*\Z))\.(?!\d)", re.MULTILINE)  # As in "94109. It is..."
_WRAPPED = re.compile(r"(?<=[a-z,])\n(?=[a-z][^\n:]*$)", re.MULTILINE)


class Passage(NamedTuple):
    """A paragraph, a list's item or a table's row. A row reads `header: cell | header: cell`."""

    text: str
    is_item: bool = False
    is_doubtful: bool = False
    """Whether it is a line of which some readers see more than the parser does."""


def passages(reply: str, is_label: Callable[[str], bool]) -> list[Passage]:
    """Return the visible passages of a reply, and then its doubtful lines.

    :param is_label: Says whether a table's cell is the label of a slot.
    """
    said = _UNSAID.sub(lambda found: found["code"] or "", without_thoughts(reply))
    text = _plain_letters(_HIDDEN.sub("", said))
    text = _NO_BULLET.sub(r"\1\\.", text) if _MARKUP.search(text) else text
    found = _blocks(_PARSER.parse(text), is_label) if _MARKUP.search(text) else [Passage(text)]
    seen = [Passage(re.sub(r"[^\S\n]+", " ", each.text), each.is_item) for each in found]
    return seen + (list(_doubtful(said, seen)) if text != said or _MARKUP.search(text) else [])


def _plain_letters(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    text = "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Mn", "Cs"))
    return _STARS.sub(lambda row: f"{len(row[1])} stars", text)


def _doubtful(said: str, seen: list[Passage]) -> Iterator[Passage]:
    """The lines with words that no passage has, however they came to be left out."""
    lines = [_SYNTAX.sub(" ", line) for line in _plain_letters(said).splitlines()]
    lost = Counter(_WORD.findall(" ".join(lines)))
    lost -= Counter(_WORD.findall(" ".join(each.text for each in seen)))
    for line in lines if lost else ():
        if not lost.keys().isdisjoint(_WORD.findall(line)):
            yield Passage(
                " ".join(re.split(r"(?:[\s<>\[\]*_`~\\]|!--|--|\btel:)+", line)), False, True
            )


def _blocks(tokens: Sequence[Token], is_label: Callable[[str], bool]) -> Iterator[Passage]:
    table: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            table.append([])
        elif token.type == "table_close":
            yield from _rows(table, is_label)
            table = []
        elif token.type == "inline" and table:
            table[-1].append(_inline(token).replace("\n", ", "))
        elif token.type == "inline":
            yield Passage(_WRAPPED.sub(" ", _inline(token)), token.level > 2)
        elif token.type == "html_block":
            yield Passage(_TAG.sub(_tag, token.content))
        elif token.type in ("fence", "code_block"):
            yield Passage(token.content)


def _inline(token: Token) -> str:
    pieces = []
    for child in token.children or ():
        if child.type in ("text", "code_inline"):
            pieces.append(child.content)
        elif child.type == "html_inline":
            pieces.append(_TAG.sub(_tag, child.content))
        else:
            pieces.append("\n" if child.type.endswith("break") else "~~" * (child.tag == "s"))
    return _STRUCK_OUT.sub("", "".join(pieces))


def _tag(tag: re.Match[str]) -> str:
    return "\n" if tag[1].lower() in ("br", "p", "li", "tr", "div") else " " * (tag[1] == "td")


def _rows(table: list[list[str]], is_label: Callable[[str], bool]) -> Iterator[Passage]:
    """A table may have its labels down the side, and then its columns are the entities."""
    if any(is_label(row[0]) for row in table[1:]):
        table = [list(column) for column in zip(*table, strict=True)]
    header, *rows = table
    for row in rows or [[""] * len(header)]:
        cells = (
            f"{head}: {cell}" if rows else head for head, cell in zip(header, row, strict=True)
        )
        yield Passage(" | ".join(cells), is_item=True)
