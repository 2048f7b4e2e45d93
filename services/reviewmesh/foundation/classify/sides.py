"""One side of a file's change, in the views that rules read. Every view has the same offsets.

`raw` is everything. `text` lacks comments, messages for people and the part of a migration that undoes
it. `code` also lacks the contents of strings.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from reviewmesh.foundation import patterns, syntax
from reviewmesh.foundation.diffs.model import Hunk
from reviewmesh.foundation.policy.model import DownMigrations
from reviewmesh.foundation.syntax import Span
from reviewmesh.foundation.text import as_text

_BLANK = bytes(byte if byte == 10 else 32 for byte in range(256))
_KEEP_SPACES = bytes.maketrans(b" \t\n", b"\1\2\3")
_GAP = b"\0\n"
# Comments that a tool obeys are code.
_DIRECTIVE = re.compile(
    rb"#!|//go:|// ?\+build|//export |/// <ref|#cgo|#include|-\*-|coding[:=]|frozen_string_literal|@jsx|webpack[A-Z]"
    rb"|\+goose|\+migrate|migrate:|# ?syntax="
    rb"|noqa|nosec|type: ?ignore|pragma|eslint-|@ts-|nolint|rubocop:|pylint:|\\u000[ad]",
    re.IGNORECASE,
)
_MESSAGE = re.compile(
    rb"(?:\b(?:log\w*|console|logging)(?:\.|->|::)\w+|\b(?:print|println|printf"
    rb"|puts|warn|panic|raise|abort|fail|t|tr|_+|gettext|text|setText|setTitle|alert|confirm|toast)!?"
    rb"|(?:Error|Exception|Errorf|Warning|errors\.New)|\b(?:help|description"
    rb"|placeholder|title|tooltip|caption|label|message|hint|className|class) ?[=:])"
    rb"[( ]{0,2}[fr$@]?[\"'`]\Z",
    re.IGNORECASE,
)
_ECHO = re.compile(rb"[ \t]*+echo [\"']?")
_TOKEN = re.compile(rb"\w+|[^\w\s()\[\]{},;]+|\S")


@dataclass(slots=True)
class Side:
    views: dict[str, bytes]
    strings: list[Span]
    starts: list[int]
    numbers: list[int]
    hunk_starts: list[int]
    meaning: list[bytes]
    has_down_migration: bool

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.numbers)) - 1

    def line(self, view: str, index: int) -> bytes:
        return self.views[view][self.starts[index] : self.starts[index + 1] - 1]

    def hunk_at(self, index: int) -> int:
        return bisect_right(self.hunk_starts, self.numbers[index])


def side_of(
    hunks: list[Hunk], mark: bytes, whole: bytes | None, language: str | None, down: DownMigrations | None
) -> Side:
    """Built from the `whole` file where there is one, which is exact, and from the hunks otherwise."""
    hunk_starts = [hunk.new_start if mark == b"+" else hunk.old_start for hunk in hunks]
    if whole is not None:
        pieces = [(1, whole.removesuffix(b"\n").split(b"\n"))]
    else:
        kept = ([line[1:] for line in hunk.lines if line[:1] in (b" ", mark)] for hunk in hunks)
        pieces = list(zip(hunk_starts, kept, strict=True))
    views = {name: bytearray() for name in ("raw", "text", "code")}
    strings: list[Span] = []
    numbers: list[int] = []
    meaning: list[bytes] = []
    undone = False
    for first, lines in pieces:
        if first <= 1 and lines:
            lines[0] = lines[0].removeprefix(b"\xef\xbb\xbf")
        raw = _utf8(b"".join(line.removesuffix(b"\r") + b"\n" for line in lines))
        found = syntax.layout(raw, language, from_top=first <= 1)
        # A lone carriage return ends a comment for most compilers, and not for every grammar.
        comments = [(a, b) for a, b in found.comments if b"\r" not in raw[a:b]]
        undoing = list(_undoing(raw, down)) if down else []
        undone = undone or any(_has_body(raw[a:b]) for a, b in undoing)
        text = _translated(raw, [*comments, *undoing, *_messages(raw, found.strings)], _BLANK)
        strings += [(a + len(views["raw"]), b + len(views["raw"])) for a, b in found.strings]
        views["raw"] += raw + _GAP
        views["text"] += text + _GAP
        views["code"] += _translated(text, found.strings, _BLANK) + _GAP
        numbers += range(first, first + len(lines) + 1)
        inert = [(a, b) for a, b in comments if not _DIRECTIVE.search(raw, a, b)]
        meaning += _meaning(
            _translated(_translated(raw, inert, _BLANK), _outside(found.strings, inert), _KEEP_SPACES),
            language,
        )
    starts = [0, *accumulate(len(line) + 1 for line in views["raw"].split(b"\n")[:-1])]
    frozen = {name: bytes(view) for name, view in views.items()}
    return Side(frozen, sorted(strings), starts, numbers, hunk_starts, meaning, undone)


def _utf8(data: bytes) -> bytes:
    return data if data.isascii() else b"\n".join(as_text(line).encode() for line in data.split(b"\n"))


def _translated(text: bytes, spans: list[Span], table: bytes) -> bytes:
    if not spans:
        return text
    result = bytearray(text)
    for start, end in spans:
        result[start:end] = result[start:end].translate(table)
    return bytes(result)


def _outside(strings: list[Span], comments: list[Span]) -> list[Span]:
    """A docstring is both a string and a comment."""
    comments = sorted(comments)
    before = (bisect_right(comments, (start, end)) - 1 for start, end in strings)
    return [span for span, at in zip(strings, before, strict=True) if at < 0 or comments[at][1] <= span[0]]


def _messages(raw: bytes, strings: list[Span]) -> Iterator[Span]:
    for start, end in strings:
        before = raw[max(0, start - 40) : start].rpartition(b"\n")[2]
        if not before.endswith((b'"', b"'", b"`", b"echo ")):
            continue
        after = raw[end : end + 200].partition(b"\n")[0]
        echoed = _ECHO.fullmatch(before) and after.strip() in (b"", b'"', b'" >&2')
        if (echoed or _MESSAGE.search(before)) and b"$(" not in raw[start:end]:
            yield start, end


def _meaning(text: bytes, language: str | None) -> list[bytes]:
    """The lines less what formatting may change. Where indentation can matter, it is kept."""
    lines = [line.rstrip() for line in text.split(b"\n") if line.strip()]
    if language in syntax.FREE_FORM and language not in ("c", "cpp", "css"):
        return [b" ".join(_TOKEN.findall(line)) for line in lines]
    if language == "python":
        return [line[: len(line) - len(line.lstrip())] + b" ".join(_TOKEN.findall(line)) for line in lines]
    if language in ("c", "cpp", "css", "ruby", "bash", "lua"):
        return [b" ".join(line.split()) for line in lines]
    return lines


def _undoing(raw: bytes, down: DownMigrations) -> Iterator[Span]:
    blocks, sections, ends = map(patterns.any_of, (down.blocks, down.sections, down.section_ends))
    start: int | None = None
    depth: int | None = None
    at = 0
    for line in raw.split(b"\n"):
        indent = len(line) - len(line.lstrip())
        continues = not line.strip() or line.lstrip().startswith((b"{", b")"))
        if start is not None and (ends.search(line) if depth is None else indent <= depth and not continues):
            yield start, at
            start = None
        if start is None and ((block := blocks.search(line)) or sections.search(line)):
            start, depth = (at + block.span()[0], indent) if block else (at, None)
        at += len(line) + 1
    if start is not None:
        yield start, len(raw)


def _has_body(block: bytes) -> bool:
    """A down migration that does nothing, or refuses to run, is no way back."""
    body = re.sub(rb"(?m)(?:#|//|--).*|\"\"\"[^\"]*\"\"\"", b"", block)
    refuses = re.search(rb"(?i)\b(?:raise|throw|irreversible\w*|noop)\b", body)
    return not refuses and bool(
        re.search(rb"(?i)drop|remove|delete|alter|create|add|rename|update|insert|change", body)
    )
