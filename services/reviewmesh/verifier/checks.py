"""What a check's runs mean. A failure is the change's only if the base lacks it and a second run repeats it."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from reviewmesh.foundation.policy.loader import REPOSITORY_POLICY
from reviewmesh.foundation.text import as_text, counted, listed, shorten
from reviewmesh.verifier.attempts import Attempt, last_words
from reviewmesh.verifier.reports.model import Problem
from reviewmesh_contracts.checks import Check, CheckResult
from reviewmesh_contracts.routes import Finding
from reviewmesh_contracts.vocabulary import EvidenceKind, Severity

Run = Callable[[], Awaitable[Attempt]]
_MOST_FINDINGS = 50
_MOST_NAMES = 200
_PREPARES = re.compile(r"(?:^|(?<=&&))\s*(?:cd|export|source|\.) [^&]*&&")
_STOPS_EARLY = re.compile(r"&&|\s(?:-x|--exitfirst|--maxfail[= ][1-9]\d*|--bail|--?fail-?fast)(?:\s|$)")
_UNLOADED = re.compile(r"No module named|Cannot find (?:module|package)")
_UNEXPLAINED = "unnamed:exit"
_INSTALL = (
    "Install the project's dependencies in .venv or node_modules, or declare `setup: {run: COMMAND}` "
    f"or another check in {REPOSITORY_POLICY}; `network: true` and `variables` grant a check more."
)


def not_run(name: str, check: Check, cause: str, remedy: str) -> CheckResult:
    return CheckResult(
        name=name, evidence=check.evidence, status="not_run", summary=cause, remedy=remedy, command=check.run
    )


async def conclude(
    name: str, check: Check, on_change: Run, on_base: Run, changed: Sequence[str] = ()
) -> tuple[CheckResult, Attempt]:
    """The result, and the attempt whose output is its evidence."""
    first = await on_change()
    result = await _conclude(name, check, first, on_change, on_base)
    if result.status == "passed" and result.known_failures and (hidden := _hidden(name, check, first, changed)):
        result = replace(hidden, known_failures=result.known_failures)
    return replace(result, seconds=round(first.ran.seconds, 2), tests_passed=first.passes), first


async def _conclude(name: str, check: Check, first: Attempt, on_change: Run, on_base: Run) -> CheckResult:
    tests = check.evidence == EvidenceKind.TESTS
    if limit := first.ran.limit:
        cause = f"It was stopped at its limit, {limit}: {getattr(check, limit)}."
        return not_run(name, check, cause, f"Raise checks.{name}.{limit} in {REPOSITORY_POLICY}, if that is too low.")
    said = f"{counted(first.passes, 'test')} passed." if first.passes else "It passed."
    result = CheckResult(name=name, evidence=check.evidence, status="passed", summary=said, command=check.run)
    advice = [problem for problem in first.report.problems if not problem.blocking] if first.report else []
    if first.clean and not advice and not (tests and first.passes == 0):
        return result
    base = await on_base()
    before = {problem.id for problem in base.report.problems} if base.report else set()
    result = replace(result, findings=tuple(_findings(name, first, [p for p in advice if p.id not in before], tests)))
    if first.clean and not (tests and first.passes == 0):
        return result
    if lack := _no_evidence(first, base, tests):
        return not_run(name, check, lack, _INSTALL if first.ran.code else f"Mend checks.{name} in {REPOSITORY_POLICY}.")
    known = tuple(p.id for p in first.failures if _known(p, base))
    result = replace(result, known_failures=known[:_MOST_NAMES])
    if known:
        result = replace(result, summary=f"{said} {counted(len(known), 'failure')} on the base too.")
    if not (new := _new(first, base, tests)):
        return result
    second = await on_change()
    again = {problem.id for problem in _new(second, base, tests)}
    flaky = tuple(problem.id for problem in new if problem.id not in again)[:_MOST_NAMES]
    if not again and not second.ran.limit:
        summary = f"It passed on a second run; flaky: {listed(flaky)}."
        shaky = (replace(f, severity=Severity.LOW, type="flaky_test") for f in _findings(name, first, new, tests))
        return replace(result, summary=summary, flaky=flaky, findings=(*result.findings, *shaky))
    repeated = [problem for problem in new if problem.id in again] or new
    named = [problem.id for problem in repeated if problem.id != _UNEXPLAINED]
    return replace(
        result,
        status="failed",
        summary=f"{counted(len(named), 'new failure')}." if named else repeated[0].message,
        flaky=flaky if len(repeated) < len(new) else (),
        findings=(*_findings(name, first, repeated, tests), *result.findings),
    )


def _hidden(name: str, check: Check, run: Attempt, changed: Sequence[str]) -> CheckResult | None:
    """A known failure is no excuse where it kept tests from running that could have shown this change's."""
    scripts = [check.run, *re.findall(r"(?m)^> (.*)", as_text(run.ran.output[:4000]))]  # npm echoes its script.
    if (
        any(_STOPS_EARLY.search(_PREPARES.sub("", script)) for script in scripts)
        or b"stopping after" in run.ran.output[-2000:]
    ):
        cause = "It stops at a failure that the base has too, so the rest did not run."
        return not_run(
            name, check, cause, f"Mend that failure, or have checks.{name} in {REPOSITORY_POLICY} run to its end."
        )
    stems = {stem for path in changed if len(stem := PurePosixPath(path).stem.strip("_")) > 2}
    for problem in run.failures:
        if _UNLOADED.search(problem.message) and any(stem in f"{problem.id} {problem.path}" for stem in stems):
            return not_run(name, check, f"The tests of what changed cannot load: {shorten(problem.message)}", _INSTALL)
    return None


def _no_evidence(first: Attempt, base: Attempt, tests: bool) -> str | None:
    """Why the run says nothing about the change, if that is so."""
    if first.unreported and not first.ran.code:
        return f"It ended well, but {first.unreported}."
    # As when the tests pass, and a later part of the command lacks its program.
    unexplained = first.ran.code and first.ran.code == base.ran.code and not (first.failures or base.failures)
    if unexplained and first.passes:
        return f"It fails on the base too: {last_words(first.ran.output)}"
    if base.passes or (base.clean and not (tests and base.passes == 0)):
        return None
    if tests and not first.passes:
        cause = first.failures[0].message if first.failures else last_words(first.ran.output)
        return f"No test passes, on the base either: {shorten(cause)}"
    if not first.failures:
        return f"It fails on the base too: {last_words(first.ran.output)}"
    return None


def _known(problem: Problem, base: Attempt) -> bool:
    return not problem.id.startswith("unnamed:") and any(problem.id == other.id for other in base.failures)


def _new(run: Attempt, base: Attempt, tests: bool) -> list[Problem]:
    """Known failures excuse a run only if they account for its exit code, and some test still passes."""
    new = [problem for problem in run.failures if not _known(problem, base)]
    if new or (run.clean and not (tests and run.passes == 0)):
        return new
    if run.failures and run.ran.code == base.ran.code and not (tests and run.passes == 0):
        return []
    how = f"It exited with {run.ran.code}: {last_words(run.ran.output)}" if run.ran.code else "No test passed."
    return [Problem(_UNEXPLAINED, how, None, None)]


def _findings(name: str, run: Attempt, problems: list[Problem], tests: bool) -> Iterator[Finding]:
    alike: dict[object, list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.path, problem.line, problem.message) if problem.line else problem.id, []).append(
            problem
        )
    for problem, *twins in list(alike.values())[:_MOST_FINDINGS]:
        place = f"file:{problem.path}" + (f":{problem.line}" if problem.line else "")
        others = f", like {counted(len(twins), 'other test')}," if twins else ""
        about = (
            "" if problem.id == _UNEXPLAINED or not tests else f"{problem.id.removeprefix('pytest::')}{others} fails: "
        )
        yield Finding(
            severity=Severity.HIGH if problem.blocking else Severity.LOW,
            type="test_failure" if tests else "check_failure",
            source_ref=place if problem.path else f"check:{name}",
            quote=run.quotes.get(problem.id, ""),
            description=shorten(about + problem.message, 1000),
            suggestion="Mend the code so that this passes; change the test only if the goal changes what is right."
            if tests
            else f"Mend it so that {name} passes.",
            found_by=(f"check:{name}",),
        )
