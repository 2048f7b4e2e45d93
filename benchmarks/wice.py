"""How often the model-free source check catches a claim that its cited page does not fully support.

    python benchmarks/wice.py WICE/data/entailment_retrieval/claim/dev.jsonl

WiCE (github.com/ryokamoi/wice; Kamoi, Goyal, Rodriguez and Durrett, EMNLP 2023) holds Wikipedia claims with
the pages that they cite, labelled by its authors' annotators. A hash of each claim's id splits the file in
two. Rules are tuned on `--half tune` only, so that the `report` half measures them.
"""

import argparse
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

from reviewmesh.judge.sources.support import unsupported

HALVES = ("tune", "report")
SUPPORTED = {"supported": True, "partially_supported": False, "not_supported": False}


@dataclass(frozen=True)
class Case:
    half: str
    claim: str
    page: str
    supported: bool


Detector = Callable[[Case], bool]
"""Whether a case is flagged."""


def by_code(case: Case) -> bool:
    return bool(unsupported(case.claim, case.page))


def load(path: Path) -> list[Case]:
    return [
        Case(
            half=HALVES[hashlib.sha256(row["meta"]["id"].encode()).digest()[0] % 2],
            claim=row["claim"],
            page="\n".join(row["evidence"]),
            supported=SUPPORTED[row["label"]],
        )
        for row in map(json.loads, path.read_bytes().splitlines())
    ]


def share(flags: Sequence[bool], z: float = 1.96) -> str:
    """The share with its counts and Wilson interval."""
    if not flags:
        return "unknown (no cases)"
    hits, n = sum(flags), len(flags)
    centre = (hits + z * z / 2) / (n + z * z)
    margin = z * sqrt(hits * (n - hits) / n + z * z / 4) / (n + z * z)
    return f"{hits / n:.1%} ({hits} of {n}; 95% interval {max(0, centre - margin):.1%} to {centre + margin:.1%})"


def report(cases: Sequence[Case], detector: Detector) -> None:
    print("not fully supported, caught:", share([detector(case) for case in cases if not case.supported]))
    print("supported, wrongly flagged: ", share([detector(case) for case in cases if case.supported]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="WiCE's claim-level dev.jsonl")
    parser.add_argument("--half", choices=HALVES, default="report")
    options = parser.parse_args()
    try:
        cases = [case for case in load(options.path) if case.half == options.half]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {options.path} as WiCE's claim-level JSON Lines: {error!r}")
    print(f"WiCE, {options.half} half: {len(cases)} claims")
    report(cases, by_code)


if __name__ == "__main__":
    main()
