"""Reads pytest and unittest output. The summary gives the counts; other text only supplies names."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from reviewmesh.verifier.reports.model import Problem
from reviewmesh.verifier.reports.places import locate
from reviewmesh.verifier.reports.runs import Run, counts, excerpt, followed, preceded, until

_PYTEST = (
    r"^(?:=+ )?(no tests ran|\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)"
    r"(?:, \d+ [a-z ]+){0,20}) in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$"
)
# A parameter in brackets may itself hold the " - " that comes before the message.
_ENTRY = re.compile(r"^(?:FAILED|ERROR) ([^\[\n]+?(?:\[.*?\])?)(?: - (.*))?$", re.MULTILINE)
_TITLE = r"^_+ (?!_ )(?:ERROR (?:collecting|at \w+ of) |\[doctest\] )?(.+) _+$"
_UNITTEST = r"^Ran (\d+) tests? in [\d.]+s\n\n(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$"


def pytest(text: str, root: str) -> Iterator[Run]:
    for summary, output in preceded(_PYTEST, text):
        count = counts(summary[1])
        failed = count["failed"] + count["error"] + count["errors"]
        problems = _pytest_problems(output, failed, root) if failed else []
        yield Run("pytest", count["passed"] + count["xpassed"], failed, count["skipped"] + count["xfailed"], problems)


def _pytest_problems(output: str, failed: int, root: str) -> list[Problem]:
    details, _, listing = output.partition("= short test summary info =")
    traces: defaultdict[tuple[bool, str], deque[str]] = defaultdict(deque)
    for head, body in followed(_TITLE, details):
        traces["_ ERROR " in head[0], head[1]].append(until(r"^(?:-+ Captured |=+ )", body))
    problems = []
    for entry in _ENTRY.finditer(listing):
        file, _, name = entry[1].partition("::")
        name, bracket, parameters = name.partition("[")
        title = name.replace("::", ".") + bracket + parameters or file
        waiting = traces[entry[0].startswith("ERROR"), title]
        trace = waiting.popleft() if waiting else ""
        problems.append(Problem(entry[1], excerpt(_raised(trace) or entry[2] or trace), *locate(trace, root, file)))
    # The -r option can leave failures out of the short summary; their tracebacks still name them.
    for (_, title), waiting in traces.items():
        for trace in list(waiting)[: max(0, failed - len(problems))]:
            path, line = locate(trace, root)
            name = title if path in (None, title) else f"{path}::{title}"
            problems.append(Problem(name, excerpt(_raised(trace) or trace), path, line))
    return problems


def _raised(trace: str) -> str:
    return "\n".join(re.findall(r"^E (.*)", trace, re.MULTILINE))


def unittest(text: str, root: str) -> Iterator[Run]:
    for summary, output in preceded(_UNITTEST, text):
        count = defaultdict(int, {k: int(n) for k, n in re.findall(r"(?:^|, )([a-z ]+)=(\d+)", summary[3] or "")})
        failed = max(count["failures"] + count["errors"] + count["unexpected successes"], int(summary[2] == "FAILED"))
        skipped = count["skipped"] + count["expected failures"]
        sections = followed(r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)", output if failed else "")
        problems = [_unittest_problem(head[1], body, root) for head, body in sections]
        # Each failing subtest is counted, but its test ran once; a class or module fixture is no test.
        tests = {p.id.partition(")")[0] for p in problems if not p.id.startswith(("setUp", "tearDown"))}
        passed = int(summary[1]) - skipped - len(tests) - max(0, failed - len(problems))
        yield Run("unittest", max(0, passed), failed, skipped, problems)


def _unittest_problem(name: str, body: str, root: str) -> Problem:
    trace = until(r"^(?:Stdout|Stderr):$", body)
    # The exception is the first unindented text after the last frame.
    _, *raised = re.split(r"\n(?=\w)", trace.rpartition('  File "')[2], maxsplit=1)
    return Problem(name, excerpt(until(r"^-{70}$", "".join(raised))), *locate(trace, root))
