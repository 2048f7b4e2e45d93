"""All that a reviewer receives, and all that it returns. No field can hold the executor's notes."""

from datetime import datetime
from typing import Literal

from reviewmesh_contracts.base import Event, Record, Stored, Usage
from reviewmesh_contracts.vocabulary import Confidence, Dimension, Severity


class PacketLine(Record, frozen=True, kw_only=True):
    """`number` counts in the old file for a removed line and in the new file otherwise."""

    mark: Literal[" ", "+", "-"]
    number: int
    text: str


class Excerpt(Record, frozen=True, kw_only=True):
    """Lines of one file. A hunk has an `id` such as `H3`; supporting source has none."""

    id: str | None = None
    path: str
    about: str
    lines: tuple[PacketLine, ...]


class Packet(Record, frozen=True, kw_only=True):
    """Built by the router from original artifacts, with secrets masked."""

    goal: str
    goal_from_commits: bool = False
    acceptance_criteria: tuple[str, ...] = ()
    part: int = 1
    parts: int = 1
    files: tuple[str, ...]
    hunks: tuple[Excerpt, ...]
    sources: tuple[Excerpt, ...] = ()
    conventions: tuple[Excerpt, ...] = ()
    checks: tuple[str, ...] = ()
    open_risks: tuple[str, ...] = ()
    may_ask_for_files: bool = True


class ReviewRequested(Event, frozen=True, kw_only=True, tag="review.requested"):
    """`endpoint` is a name from the operator's configuration, never an address."""

    review_id: str
    step: str
    dimension: Dimension
    packet: Stored
    prompt_version: str
    model: str
    endpoint: str
    max_output_tokens: int
    budget: Usage
    deadline: datetime


class Citation(Record, frozen=True, kw_only=True):
    hunk: str
    quote: str
    observation: str


class ModelFinding(Record, frozen=True, kw_only=True):
    severity: Severity
    type: str
    path: str
    line: int
    quote: str
    description: str
    suggestion: str


class Assessment(Record, frozen=True, kw_only=True):
    """A model's reply, unchecked. It holds no verdict, and no field has a default that could pass."""

    findings: tuple[ModelFinding, ...]
    examined: tuple[Citation, ...]
    needed_files: tuple[str, ...]
    goal_conflict: str
    confidence: Confidence


class Failure(Record, frozen=True, kw_only=True):
    """Why there is no assessment. An `outage` may pass by itself."""

    reason: Literal["no_model", "budget", "outage", "failed"]
    detail: str


class ReviewReported(Event, frozen=True, kw_only=True, tag="review.reported"):
    """Holds an assessment or a failure. `model` is the one that answered."""

    review_id: str
    step: str
    model: str | None = None
    assessment: Assessment | None = None
    failure: Failure | None = None
    usage: Usage = Usage()
