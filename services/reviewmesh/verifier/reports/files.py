"""Reads a report file by its content. Anything but a whole JUnit or SARIF report is refused."""

import json

from reviewmesh.verifier.reports.junit import read_junit
from reviewmesh.verifier.reports.model import Report, UnreadableReport
from reviewmesh.verifier.reports.sarif import read_sarif


def read_report(data: bytes, root: str) -> Report:
    """`root` is the absolute folder that the check ran in."""
    text = _decode(data).lstrip()
    if text.startswith("<"):
        return read_junit(text, root)
    if text.startswith("{"):
        return read_sarif(text, root)
    found = f"starts with {text[:40]!r}" if text else "is empty"
    raise UnreadableReport(f"the report {found}; have the check write JUnit XML or SARIF 2.1")


def _decode(data: bytes) -> str:
    # The bytes decide, since a shell redirect can re-encode XML and leave its declaration as it was.
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding == "utf-8":
            return data.decode("latin-1")  # JVM tools write in the platform's encoding.
        raise UnreadableReport(f"the report is truncated or is not valid {encoding}: {error}") from error
