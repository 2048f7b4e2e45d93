"""Stored diffs with their expected risk or form. All labels are model-labelled."""

import json
from pathlib import Path

import pytest

from reviewmesh.foundation.classify.reading import read
from reviewmesh.foundation.diffs.reader import read_diff
from reviewmesh.foundation.policy.loader import shipped

CASES = Path(__file__).parent / "cases"


def cases(*folders):
    return [
        pytest.param(CASES / folder / name, expected, id=f"{folder}/{name}")
        for folder in folders
        for name, expected in json.loads((CASES / folder / "expected.json").read_text()).items()
    ]


@pytest.mark.parametrize(("path", "expected"), cases(*(p.name for p in sorted(CASES.glob("risk*")))))
def test_a_diff_gets_the_risk_that_an_engineer_would_give(path, expected):
    assert expected["min"] <= str(read(read_diff(path.read_bytes()), shipped("default")).risk) <= expected["max"]


@pytest.mark.parametrize(("path", "expected"), cases("forms"))
def test_a_diff_is_read_in_every_form_that_people_produce(path, expected):
    files = read(read_diff(path.read_bytes()), shipped("default")).files
    assert sorted(file.path for file in files) == sorted(expected["paths"])
    assert (sum(f.added for f in files), sum(f.removed for f in files)) == (expected["added"], expected["removed"])
