"""CEL conditions over the facts of a change. One that cannot be evaluated raises; it is never false."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from cel_expr_python import cel

from reviewmesh_contracts.routes import Fact
from reviewmesh_contracts.vocabulary import Risk

# Each fact with the value that it has in a rule's example unless the example gives another.
FACTS: dict[str, Fact] = {
    "change.risk": 0,
    "change.reversibility": "fully_reversible",
    "change.score": 0.0,
    "change.high_likelihood": False,
    "change.high_novelty": False,
    "change.prose_only": False,
    "change.only_new_tests": False,
    "change.covered": False,
    "change.has_code": False,
    "change.source_files": 0,
    "change.services": 0,
    "change.lines": 0,
    "change.paths": [],
    "change.kinds": [],
    "change.signals": [],
    "change.agent": "",
    "checks.exist": False,
    "evidence.supplied": [],
    "evidence.missing": [],
    "context.degraded": False,
}
LEVELS = {risk.value: risk.rank for risk in Risk}
_TYPES = {bool: cel.Type.BOOL, int: cel.Type.INT, float: cel.Type.DOUBLE, str: cel.Type.STRING}


class ConditionError(ValueError):
    pass


@cache
def _environment() -> cel.Env:
    text_list = cel.Type.List(cel.Type.STRING)
    return cel.NewEnv(variables={name: _TYPES.get(type(v), text_list) for name, v in (FACTS | LEVELS).items()})


@lru_cache(maxsize=1024)
def compiled(source: str) -> cel.Expression:
    try:
        expression = _environment().compile(source)
    except RuntimeError as error:
        raise ConditionError(re.sub(r"^.*?<input>:\d+:\d+: ", "", str(error).splitlines()[0])) from None
    if expression.return_type() != cel.Type.BOOL:
        raise ConditionError("a condition must be true or false")
    return expression


def holds(source: str, facts: Mapping[str, Fact]) -> bool:
    read = facts_read(source, facts).items()
    return _holds(source, tuple((name, tuple(v) if isinstance(v, list) else v) for name, v in read))


@lru_cache(maxsize=1024)
def _holds(source: str, read: tuple[tuple[str, object], ...]) -> bool:
    try:
        result = compiled(source).eval(data={name: list(v) if isinstance(v, tuple) else v for name, v in read} | LEVELS)
    except (RuntimeError, TypeError, UnicodeError) as error:
        raise ConditionError(str(error).splitlines()[0]) from None
    if result.type() != cel.Type.BOOL:  # An error comes back as a value, and a truthy one.
        raise ConditionError(str(result.value()))
    return bool(result.value())


def facts_read(source: str, facts: Mapping[str, Fact]) -> dict[str, Fact]:
    return {name: facts[name] for name in _names_in(source) if name in facts}


@lru_cache(maxsize=1024)
def _names_in(source: str) -> tuple[str, ...]:
    return tuple(".".join(pair) for pair in re.findall(r"\b(change|checks|evidence|context)\s*\.\s*(\w+)", source))
