"""Fits the likelihood's weights, and validates them by leaving one repository out.

    python scripts/fit_likelihood.py A.jsonl B.jsonl ...

Each file is the `--commits-out` of one repository's backtest under benchmarks/likelihood-candidates.yaml.
It prints each set of features' AUC on repositories that it was not fitted on, beside that of lines added,
and then its weights fitted on all of them.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SIZE = ("added", "removed", "files", "hunks", "test_lines")
CONTENT = ("control_flow", "error_handling", "concurrency", "memory")
CANDIDATES = {"code lines added": ("added",), "size": SIZE, "size and content": SIZE + CONTENT}
RIDGE, RESAMPLES = 10.0, 300


@dataclass(frozen=True)
class Repository:
    name: str
    rows: list[dict]

    def features(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([[row["features"][name] for name in names] for row in self.rows])

    def column(self, name: str) -> np.ndarray:
        return np.array([row[name] for row in self.rows])


def fit(repositories: list[Repository], names: tuple[str, ...]) -> tuple[np.ndarray, float]:
    """Logistic regression by Newton's method. Projects name defects at their own rates, so each has an intercept."""
    own = np.eye(len(repositories))
    x = np.vstack(
        [np.hstack([r.features(names), np.tile(own[i], (len(r.rows), 1))]) for i, r in enumerate(repositories)]
    )
    y = np.concatenate([r.column("defect") for r in repositories])
    weights, ridge = np.zeros(x.shape[1]), np.diag([RIDGE] * len(names) + [1e-6] * len(repositories))
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve((x.T * (p * (1 - p))) @ x + ridge, x.T @ (y - p) - ridge @ weights)
    return weights[: len(names)], float(weights[len(names) :].mean())


def auc(scores: np.ndarray, bad: np.ndarray) -> float:
    others = np.sort(scores[~bad])
    return float(np.mean([np.searchsorted(others, scores[bad], side) for side in ("left", "right")]) / len(others))


def interval(values: np.ndarray) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(values[0], *np.percentile(values[1:], [2.5, 97.5]))


def main(repositories: list[Repository]) -> None:
    chance = np.random.default_rng(0)
    # The first draw is the data itself. Every ranking gets the same draws, so that differences are paired.
    draws = [[np.arange(n := len(r.rows)), *chance.integers(n, size=(RESAMPLES, n))] for r in repositories]

    def areas(scores: list[np.ndarray]) -> np.ndarray:
        labels = [r.column("defect") for r in repositories]
        return np.array([[auc(s[d], bad[d]) for d in own] for s, bad, own in zip(scores, labels, draws, strict=True)])

    def show(title: str, found: np.ndarray) -> None:
        each = ", ".join(f"{r.name} {row[0]:.3f}" for r, row in zip(repositories, found, strict=True))
        print(f"{title}: mean {interval(found.mean(axis=0))}; {each}")

    show("lines added", baseline := areas([r.column("added") for r in repositories]))
    for title, names in CANDIDATES.items():
        found = areas(
            [r.features(names) @ fit([o for o in repositories if o is not r], names)[0] for r in repositories]
        )
        show(title, found)
        weights, intercept = fit(repositories, names)
        print(f"  over lines added: {interval((found - baseline).mean(axis=0))}")
        print(f"  intercept: {intercept:.3f}\n  weights: {dict(zip(names, weights.round(3).tolist(), strict=True))}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main([Repository(path.stem, [*map(json.loads, path.read_text().splitlines())]) for path in map(Path, sys.argv[1:])])
