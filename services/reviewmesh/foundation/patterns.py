"""Patterns and globs from policies. All run on RE2, so no input can make one backtrack."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Protocol, cast

import re2


class Match(Protocol):
    def span(self, group: int = 0) -> tuple[int, int]: ...
    def group(self, group: int = 0) -> bytes | None: ...
    def groups(self) -> tuple[bytes | None, ...]: ...


class Pattern(Protocol):
    def search(self, text: bytes) -> Match | None: ...
    def finditer(self, text: bytes) -> Iterator[Match]: ...


@lru_cache(maxsize=4096)
def any_of(patterns: tuple[str, ...]) -> Pattern:
    """One pattern that matches where any of these does. `^` and `$` hold at each line."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    source = "(?m)" + ("|".join(f"(?:{pattern})" for pattern in patterns) or r"[^\x00-\x{10ffff}]")
    try:
        return cast(Pattern, re2.compile(source.encode(), options))
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


def matches(globs: tuple[str, ...], path: str) -> bool:
    """Whether a glob takes the whole path, in any case. `**` crosses folders; `*` and `?` do not.

    `(?-i:Test)` inside a glob is a pattern in which case matters, to tell `CartTest` from `Latest`.
    """
    return bool(globs) and _globs(globs).search(path.encode(errors="replace")) is not None


@lru_cache(maxsize=4096)
def _globs(globs: tuple[str, ...]) -> Pattern:
    anywhere = "|".join(_translate(glob[3:]) for glob in globs if glob.startswith("**/"))
    rooted = [_translate(glob) for glob in globs if not glob.startswith("**/")]
    choices = [*rooted, f"(?:.*/)?(?:{anywhere})"] if anywhere else rooted
    return any_of((rf"(?is)\A(?:{'|'.join(choices)})\z",))


def _translate(glob: str) -> str:
    glob = glob.removeprefix("./").removeprefix("/") + ("**" if glob.endswith("/") else "")
    pieces, depth, at = [], 0, 0
    while at < len(glob):
        token = next((t for t in ("**/", "**") if glob.startswith(t, at)), glob[at])
        if glob.startswith("(?-i:", at):
            token = glob[at : glob.find(")", at) + 1 or None]
            pieces.append(token)
        elif token == "[" and (end := glob.find("]", at + 2)) > 0:
            token = glob[at : end + 1]
            pieces.append(token.replace("[!", "[^", 1))
        elif token in "{}" or (token == "," and depth):
            depth += {"{": 1, "}": -1, ",": 0}[token]
            pieces.append({"{": "(?:", "}": ")", ",": "|"}[token])
        else:
            wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}.get(token)
            pieces.append(wild or (f"\\{token}" if token in r".+()[]^$|\\" else token))
        at += len(token)
        if depth < 0:
            break
    if depth:
        raise ValueError(f"the braces in {glob!r} do not pair")
    return "".join(pieces)
