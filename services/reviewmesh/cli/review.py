"""`review` and `attest`: the commands that start from a checkout or a patch."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators
from msgspec.structs import replace

from reviewmesh.cli import terminal
from reviewmesh.cli.terminal import Json, Words, in_working_tree, read_file, tell
from reviewmesh.cli.verdicts import EXIT_CODES, print_verdict
from reviewmesh.client.checkout import Checkout
from reviewmesh.client.mesh import Mesh, is_remote, open_mesh
from reviewmesh.foundation import limits
from reviewmesh.foundation.bus.content import described
from reviewmesh.foundation.bus.principals import LOCAL_AGENT
from reviewmesh.foundation.config import Config, load_config, model_fingerprint
from reviewmesh.foundation.diffs.reader import read_diff
from reviewmesh.foundation.errors import BadInput
from reviewmesh.foundation.git import GitError, scratch_of
from reviewmesh.foundation.home import Home
from reviewmesh.foundation.policy.loader import REPOSITORY_POLICY
from reviewmesh.foundation.repositories import register_local
from reviewmesh.foundation.text import as_text, listed, narrow
from reviewmesh_contracts import subjects
from reviewmesh_contracts.changes import ChangeSubmitted, Claims, EvidenceAttested, SuppliedEvidence
from reviewmesh_contracts.verdicts import CaseProgressed, Verdict
from reviewmesh_contracts.vocabulary import EvidenceKind, Mode, Outcome

Seconds = Annotated[float, Parameter(validator=validators.Number(gt=0))]


@dataclass(frozen=True)
class _Found:
    diff: bytes
    checkout: Checkout | None = None
    base: str | None = None
    messages: tuple[str, ...] = ()
    key: str | None = None


def review(
    *,
    repo: Path | None = None,
    base: str | None = None,
    patch: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    goal: Words = "",
    criterion: list[str] | None = None,
    notes: Path | None = None,
    evidence: list[str] | None = None,
    mode: Mode | None = None,
    author_model: str | None = None,
    repository: str | None = None,
    wait: bool = False,
    timeout: Seconds = 3600,
    json: Json = False,
) -> int:
    """Review the branch and working tree, untracked files included, or a patch.

    Exit codes: 0 approved, 1 refused, 2 bad input, 3 deferred, 4 a person must decide, 5 no answer.

    Args:
        repo: The repository. By default, the one that holds the current folder.
        base: Review everything since this revision, not since the trusted branch. It never picks the policy.
        patch: Review this diff, applied to HEAD or --base if there is a repository. `-` is standard input.
        goal: What the change is for.
        criterion: An acceptance criterion. It may be repeated.
        notes: A file of the author's own reasoning. People can read it; no model gets it.
        evidence: KIND=FILE, such as rollback_plan=plan.md. It may be repeated.
        mode: Ask for at least this mode.
        author_model: The model that wrote the change.
        repository: The name under which a shared mesh knows the repository. By default, its folder's.
        wait: If a person must decide, wait for the decision.
        timeout: Seconds to wait in all.
    """
    home = Home.current()
    config = load_config(home)
    if len(goal) > limits.GOAL_CHARACTERS:
        raise BadInput(f"the goal is over the limit of {limits.GOAL_CHARACTERS:,} characters")
    attachments = [_attachment(each) for each in evidence or ()]
    private = narrow(read_file(notes, limits.ATTACHMENT_BYTES, "notes")) if notes else None
    found = _find(repo, base, patch, home, config)
    event = ChangeSubmitted(
        diff=described(found.diff),
        repository=repository_name(found.checkout, repository, home, config),
        base_commit=found.base,
        source="patch" if patch else "working_tree",
        goal=as_text(os.fsencode(goal)),
        acceptance_criteria=tuple(as_text(os.fsencode(each)) for each in criterion or ()),
        commit_messages=found.messages,
        evidence=tuple(SuppliedEvidence(kind=kind, content=described(data)) for kind, data in attachments),
        claims=Claims(mode=mode),
        author_model=author_model,
        notes=described(private) if private else None,
        change_key=found.key,
    )

    async def run() -> Verdict:
        async with open_mesh(LOCAL_AGENT, tell) as mesh:
            warn_of_other_models(mesh, config)
            for data in (found.diff, private or b"", *(data for _, data in attachments)):
                await mesh.store(data)
            return await follow(mesh, await mesh.submit(event), final=wait, seconds=timeout)

    verdict = asyncio.run(run())
    terminal.emit(verdict) if json else print_verdict(verdict)
    unreadable = verdict.verdict == Outcome.REJECTED and verdict.risk is None
    return BadInput.exit_code if unreadable else EXIT_CODES[verdict.verdict]


async def follow(mesh: Mesh, review_id: str, *, final: bool, seconds: float, agent: str | None = None) -> Verdict:
    with terminal.progress("routing") as update:

        def told(news: CaseProgressed | Verdict) -> None:
            doing = news.detail if isinstance(news, CaseProgressed) else f"waiting for a person to decide {review_id}"
            update(f"{news.risk} {news.mode}: {doing}")

        async with mesh.patience(seconds, "the mesh", f"; it is stored, so try `reviewmesh show {review_id} --wait`"):
            return await mesh.wait_for_verdict(review_id, agent=agent, final=final, told=told)


def warn_of_other_models(mesh: Mesh, config: Config) -> None:
    if mesh.local and mesh.local.models != model_fingerprint(config):
        tell("The mesh that is running was started with other model settings than this shell's, and uses its own.")


def attest(
    kind: EvidenceKind,
    /,
    *,
    failed: bool = False,
    summary: Words = "",
    repo: Path | None = None,
    base: str | None = None,
    patch: Path | None = None,
    repository: str | None = None,
    json: Json = False,
) -> None:
    """As a CI principal, vouch for a run on the change that `review` would find here.

    Args:
        kind: The kind of evidence.
        failed: The run failed.
        summary: What ran, or a link to it.
        repo: The repository. By default, the one that holds the current folder.
        base: The revision that the change starts from.
        patch: The change, as a diff.
        repository: The name under which a shared mesh knows the repository.
    """
    home = Home.current()
    config = load_config(home)
    found = _find(repo, base, patch, home, config)
    diff = read_diff(found.diff)
    event = EvidenceAttested(
        repository=repository_name(found.checkout, repository, home, config),
        diff_hash=diff.hash(),
        kind=kind,
        passed=not failed,
        summary=summary or ("It failed." if failed else "It passed."),
    )
    if found.checkout and found.base:
        with scratch_of(found.checkout.git, home.folder("scratch")) as scratch:
            tree = scratch.apply(diff, found.base)
            event = replace(event, tree=tree, diff_hash=read_diff(scratch.diff(found.base, tree)).hash())

    async def run() -> None:
        async with open_mesh(LOCAL_AGENT, tell) as mesh:
            await mesh.ask(subjects.ATTESTATION, event, "router")

    asyncio.run(run())
    terminal.emit(event) if json else terminal.say(f"Attested {kind} for the diff {event.diff_hash[:12]}.")


def _find(repo: Path | None, base: str | None, patch: Path | None, home: Home, config: Config) -> _Found:
    if patch:
        data = read_file(patch, limits.DIFF_BYTES, "diff")
        try:
            diff = read_diff(data)
        except BadInput as error:
            raise BadInput(f"{patch}: {error}") from None
        if not (repo or base or in_working_tree()):
            return _Found(data)
    checkout = Checkout.at(repo or Path())
    trusted = checkout.trusted(config)
    if checkout.policy_differs(trusted):
        tell(f"The working copy's {REPOSITORY_POLICY} differs from the trusted branch's, and is not used.")
    if patch:
        start = checkout.commit(base or "HEAD")
        with scratch_of(checkout.git, home.folder("scratch")) as scratch:
            try:
                scratch.apply(diff, start)
            except GitError as error:
                if not (repo or base):
                    tell(f"The patch does not apply to HEAD here ({error}), so it is reviewed as a bare patch.")
                    tell("If it is applied already, or starts elsewhere, pass --base REV.")
                    return _Found(data)
        return _Found(data, checkout, start)
    start = checkout.base(base, trusted)
    if not (data := checkout.diff(start, home)):
        since = base or trusted.branch
        raise BadInput(f"there is no change since {since}; edit something, or pass --base REV to review commits")
    read_diff(data)
    branch = checkout.branch()
    return _Found(data, checkout, start, checkout.messages(start), branch and f"{branch} since {base or 'trusted'}")


def repository_name(checkout: Checkout | None, given: str | None, home: Home, config: Config) -> str | None:
    if checkout is None:
        return None
    return given or (checkout.root.name if is_remote() else register_local(checkout.root, home, config))


def _attachment(argument: str) -> tuple[EvidenceKind, bytes]:
    name, _, path = argument.partition("=")
    kind = name.lower().replace("-", "_")
    if not path or kind not in list(EvidenceKind):
        raise BadInput(f"--evidence takes KIND=FILE, where KIND is one of {listed(EvidenceKind, 20)}")
    data = read_file(Path(path).expanduser(), limits.ATTACHMENT_BYTES, "evidence")
    if not narrow(data).strip():
        raise BadInput(f"the evidence in {path} is empty")
    return EvidenceKind(kind), data
