"""Runs one service on its own credentials, until it is cancelled."""

import asyncio
import contextlib
import importlib
import json
import logging
import signal
from datetime import UTC, datetime
from pathlib import Path

from reviewmesh.foundation.bus.connection import connected
from reviewmesh.foundation.bus.principals import credentials_path, read_credentials
from reviewmesh.foundation.bus.worker import Runtime
from reviewmesh.foundation.config import Config
from reviewmesh.foundation.errors import BadInput, Unreachable
from reviewmesh.foundation.home import Home


async def serve(
    name: str, url: str, home: Home, config: Config, *, credentials: Path | None = None, embedded: bool = False
) -> None:
    own = read_credentials(credentials or credentials_path(home, name))
    if (own.name, own.role) != (name, "service"):
        raise BadInput(f"the {name} needs its own credentials, not those of {own.name}")
    service = importlib.import_module(f"reviewmesh.{name}.service")
    async with connected(url, own) as bus:
        logging.getLogger(__name__).info("the %s is serving", name)
        await service.serve(Runtime(bus, home, config, embedded))


def stop_signal() -> asyncio.Event:
    """Set when the process is asked to end."""
    asked = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, asked.set)
    return asked


async def seal_the_rest(url: str, home: Home, config: Config, credentials: Path | None = None) -> None:
    from reviewmesh.auditor.service import finish

    with contextlib.suppress(Unreachable, TimeoutError):
        own = read_credentials(credentials or credentials_path(home, "auditor"))
        async with asyncio.timeout(10), connected(url, own) as bus:
            await finish(Runtime(bus, home, config))


async def cancel(*tasks: asyncio.Task[None]) -> None:
    # A cancellation can be swallowed by a time-out that fires with it, so it is repeated.
    while pending := [task for task in tasks if not task.done()]:
        for task in pending:
            task.cancel()
        await asyncio.wait(pending, timeout=0.25)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "review_id": getattr(record, "review_id", None),
            "error": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in fields.items() if value is not None})


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("reviewmesh").setLevel(logging.INFO)
