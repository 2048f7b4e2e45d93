"""Where the comments, strings and definitions are in a file or a fragment of one.

What cannot be told for certain counts as code, because rules look harder at code.
"""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ast_grep_py import SgNode, SgRoot

Span = tuple[int, int]
LARGEST_PARSED = 512 * 1024

_JS = (
    "comment",
    "string_fragment jsx_text regex_pattern",
    "function_declaration method_definition class_declaration",
)
_JVM_METHODS = "method_declaration constructor_declaration"
# Node kinds of comments, of string contents and of definitions. ast-grep panics on any other language.
_GRAMMARS = {
    "python": ("comment", "string_content", "function_definition class_definition"),
    "javascript": _JS,
    "typescript": (_JS[0], "string_fragment regex_pattern", _JS[2]),
    "tsx": _JS,
    "go": (
        "comment",
        "interpreted_string_literal_content raw_string_literal_content",
        "function_declaration method_declaration",
    ),
    "java": ("line_comment block_comment", "string_fragment multiline_string_fragment", _JVM_METHODS),
    "kotlin": ("line_comment multiline_comment", "string_content", "function_declaration"),
    "c": ("comment", "string_content", "function_definition"),
    "cpp": ("comment", "string_content raw_string_content", "function_definition"),
    "csharp": (
        "comment",
        "string_content raw_string_content string_literal_content verbatim_string_literal",
        _JVM_METHODS,
    ),
    "ruby": ("comment", "string_content heredoc_content", "method singleton_method"),
    "php": ("comment", "string_content heredoc_body nowdoc_string", "function_definition method_declaration"),
    "rust": ("line_comment block_comment", "string_content", "function_item"),
    "bash": ("comment", "string_content heredoc_body raw_string", "function_definition"),
    "swift": ("comment multiline_comment", "line_str_text multi_line_str_text", "function_declaration"),
    "scala": ("comment block_comment", "string", "function_definition"),
    "lua": ("comment", "string_content", "function_declaration"),
    "elixir": ("comment", "quoted_content", ""),
    "css": ("comment", "string_content", ""),
    "html": ("comment", "", ""),
    "hcl": ("comment", "template_literal", ""),
}
_QUOTED = rb"""|"(?P<a>(?:[^"\\\n]|\\.){0,4000}+)"|'(?P<b>[^'\n]{0,4000}+)'"""
_HASH = re.compile(rb"(?P<comment>(?<!\S)#.*)" + _QUOTED)
_SLASH = re.compile(rb"(?P<comment>(?<!\S)//.*|^[ \t]*+/\*(?s:.{0,4000}?)\*/)" + _QUOTED, re.MULTILINE)
# Languages with no grammar here. Each scan is bounded, so an opener that never closes costs little.
_SCANNERS = {
    "sql": re.compile(rb"(?P<comment>--.*|(?<!\S)/\*(?![!+])(?:[^*/]|\*(?!/)|/(?!\*))*+\*/)" + _QUOTED),
    "xml": re.compile(rb"(?P<comment><!--(?:[^-]|-(?!-))*+-->)"),
    **dict.fromkeys(("yaml", "toml", "ini", "make", "docker", "powershell"), _HASH),
    **dict.fromkeys(("groovy", "proto", "dart", "json"), _SLASH),
}
_NAMES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "java": ".java",
    "kotlin": ".kt .kts",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "ruby": ".rb .rake .gemspec gemfile rakefile",
    "php": ".php",
    "rust": ".rs",
    "bash": ".sh .bash .zsh",
    "swift": ".swift",
    "scala": ".scala .sbt",
    "lua": ".lua",
    "elixir": ".ex .exs",
    "css": ".css",
    "html": ".html .htm",
    "hcl": ".tf .tfvars .hcl",
    "sql": ".sql .psql .ddl .cql",
    "xml": ".xml .csproj .props .config",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "ini": ".ini .cfg .conf .properties .env .gitignore .dockerignore .coveragerc requirements.txt cmakelists.txt",
    "make": ".mk makefile justfile",
    "docker": ".dockerfile dockerfile containerfile",
    "powershell": ".ps1",
    "groovy": ".groovy .gradle jenkinsfile",
    "proto": ".proto .prisma .bicep",
    "dart": ".dart",
    "json": ".json .jsonc",
}
_LANGUAGES = {name: language for language, names in _NAMES.items() for name in names.split()}
FREE_FORM = frozenset(
    {
        "javascript",
        "typescript",
        "tsx",
        "go",
        "java",
        "kotlin",
        "c",
        "cpp",
        "csharp",
        "php",
        "rust",
        "swift",
        "css",
        "hcl",
        "sql",
        "json",
        "proto",
        "dart",
    }
)
_ASCII = bytes(byte if 0 < byte < 128 else ord("x") for byte in range(256))
_COMMENT_TAIL = re.compile(
    rb"(?:[ \t]*+\*(?:[ \t](?:(?!\*/).)*+)?\n)*+(?:[ \t]*+(?:\*(?:(?!\*/).)*+)?(?:\*/|(?<=\*)/)|\Z)"
)
# Text with none of these has no comment or string, and need not be parsed.
_PLAIN_WITHOUT = {"python": re.compile(rb"[#\"']"), "c": re.compile(rb"/[/*]|[\"'#]")}
_TRIPLE = re.compile(rb"[rRuU]?(?:\"{3}|'{3})")


@dataclass(slots=True)
class Layout:
    comments: list[Span] = field(default_factory=list)
    strings: list[Span] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    first: int
    last: int


def language_of(path: str, first_line: bytes = b"") -> str | None:
    file = PurePosixPath(path.lower())
    known = _LANGUAGES.get(file.name) or _LANGUAGES.get(file.suffix)
    if known is None and (shebang := re.match(rb"#!.{0,40}?\b(python|node|ruby|(?:ba|z)?sh)", first_line)):
        return {b"python": "python", b"node": "javascript", b"ruby": "ruby"}.get(shebang[1], "bash")
    return known or ("docker" if file.stem == "dockerfile" else None)


def layout(text: bytes, language: str | None, *, from_top: bool) -> Layout:
    """`from_top` says that the text starts at line 1, and so not inside a comment or a string."""
    found = Layout()
    if len(text) > LARGEST_PARSED:
        return found
    if not from_top and language in FREE_FORM and (tail := _COMMENT_TAIL.match(text)) and tail.end():
        found.comments.append(tail.span())
        text = b" " * tail.end() + text[tail.end() :]
    if language in _SCANNERS:
        for match in _SCANNERS[language].finditer(text):
            group = match.lastgroup or ""
            (found.comments if group == "comment" else found.strings).append(match.span(group))
    elif language in _GRAMMARS and (language not in _PLAIN_WITHOUT or _PLAIN_WITHOUT[language].search(text)):
        root = _parse(text, language)
        comments, strings, _ = _GRAMMARS[language]
        for node in _all(root, f"{comments} {strings}".strip()):
            (found.comments if node.kind() in comments.split() else found.strings).append(_span(node))
            if language == "python" and (docstring := _docstring(node, text, from_top)):
                found.comments.append(docstring)
    return found


def definitions(text: bytes, language: str | None) -> list[Definition]:
    """Functions, methods and classes, with their first and last lines counted from 1."""
    if language not in _GRAMMARS or len(text) > LARGEST_PARSED:
        return []
    found = []
    for node in _all(_parse(text, language), _GRAMMARS[language][2]):
        name = node.field("name")
        called = re.search(r"(\w+)\s*\(", node.text()[:300])
        label = name.text() if name else called[1] if called else ""
        found.append(Definition(label, node.range().start.line + 1, node.range().end.line + 1))
    return found


def syntax_errors(text: bytes, language: str | None) -> list[int]:
    """The lines that the grammar cannot account for."""
    if language not in _GRAMMARS or len(text) > LARGEST_PARSED:
        return []
    return [node.range().start.line + 1 for node in _all(_parse(text, language), "ERROR")]


def _parse(text: bytes, language: str) -> SgNode:
    # An ASCII copy of the same length, so that the parser's offsets are the text's.
    return SgRoot(text.translate(_ASCII).decode(), language).root()


def _all(root: SgNode, kinds: str) -> list[SgNode]:
    return root.find_all(any=[{"kind": kind} for kind in kinds.split()]) if kinds else []


def _span(node: SgNode) -> Span:
    extent = node.range()
    return extent.start.index, extent.end.index


def _docstring(content: SgNode, text: bytes, from_top: bool) -> Span | None:
    """The statement around a string's content, if it is the first of a definition or of the module."""
    start = content.range().start.index
    if text[max(0, start - 3) : start] not in (b'"""', b"'''") or content.kind() != "string_content":
        return None
    string, statement, body, owner = [*content.ancestors()[:4], None, None, None][:4]
    if not (string and statement and body) or statement.kind() != "expression_statement":
        return None
    defined = body.kind() == "block" and owner and owner.kind() in ("function_definition", "class_definition")
    first = all(earlier.kind() == "comment" for earlier in statement.prev_all())
    alone = len(statement.children()) == 1 and _TRIPLE.match(text, string.range().start.index)
    return _span(statement) if alone and first and (defined or (from_top and body.kind() == "module")) else None
