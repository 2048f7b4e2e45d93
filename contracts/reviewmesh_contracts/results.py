"""A task with what an agent returned for it, and the judge's signed judgement."""

from datetime import datetime
from typing import Any, Literal

from reviewmesh_contracts.base import Count, Event, Record
from reviewmesh_contracts.vocabulary import Ruling, Severity


class Task(Record, frozen=True, kw_only=True):
    """`success_criteria` is a mapping of names to values, or free text. No criterion is ignored."""

    type: str
    payload: Any = None
    success_criteria: dict[str, Any] | list[str] | str = {}


class ResultSubmitted(Event, frozen=True, kw_only=True, tag="result.submitted"):
    """`agent` names the worker for trends, when one principal submits for several. It grants nothing."""

    original_task: Task
    result: Any
    agent: str | None = None
    task_id: str | None = None


class Breakdown(Record, frozen=True, kw_only=True):
    format_compliance: float
    factual_accuracy: float
    completeness: float
    confidence_honesty: float


class Issue(Record, frozen=True, kw_only=True):
    """`where` is a JSON Pointer into the result, or `line N` of a text. Only a grounded issue can block."""

    severity: Severity
    type: str
    description: str
    where: str = ""
    quote: str = ""
    fixable: bool = True
    suggestion: str
    grounded: bool = True
    found_by: Literal["code", "model"] = "code"

    @property
    def can_block(self) -> bool:
        return self.grounded and self.severity >= Severity.HIGH


class CriterionResult(Record, frozen=True, kw_only=True):
    """`met` is null when no model was there to assess it."""

    name: str
    checked_by: Literal["code", "model"]
    met: bool | None
    detail: str = ""


class SourceCheck(Record, frozen=True, kw_only=True):
    """One cited page that was drawn. Any status but `ok` leaves its claims unverified, not false."""

    url: str
    status: Literal["ok", "dead", "blocked", "refused", "unreachable", "unreadable"]
    detail: str = ""
    sha256: str | None = None
    excerpt: str = ""


class Settlement(Record, frozen=True, kw_only=True):
    by: str
    reason: str
    made_at: datetime


class Judgement(Event, frozen=True, kw_only=True, tag="judgement.issued"):
    """`draw_seed` repeats the draw of sources. `signature` is the judge's, over every other field."""

    review_id: str
    verdict: Ruling
    escalation: str | None = None
    score: float | None = None
    breakdown: Breakdown | None = None
    confidence: float | None = None
    reasons: tuple[str, ...]
    issues: tuple[Issue, ...] = ()
    suggestions: tuple[str, ...] = ()
    strengths: tuple[str, ...] = ()
    criteria: tuple[CriterionResult, ...] = ()
    sources: tuple[SourceCheck, ...] = ()
    distinct_sources: int = 0
    draw_seed: str = ""
    agent: str
    submitted_by: str
    task_id: str
    task_type: str = ""
    result_hash: str = ""
    round: int = 1
    previous: str | None = None
    judge: str | None = None
    model: str | None = None
    cross_check: str | None = None
    rubric_version: str
    rubric_hash: str = ""
    settlement: Settlement | None = None
    tokens: int = 0
    cost_usd: float = 0.0
    created_at: datetime
    signature: str = ""

    @property
    def final(self) -> bool:
        return self.verdict != Ruling.ESCALATED


class ResultSettled(Event, frozen=True, kw_only=True, tag="result.settled"):
    """An approver settles a result that was escalated."""

    review_id: str
    verdict: Literal["accept", "revise", "reject"]
    reason: str
    seconds_spent: Count | None = None
