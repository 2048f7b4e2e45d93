"""`up` and `serve`."""

import asyncio
import os
from pathlib import Path

from reviewmesh.cli.terminal import Json, emit, say, tell
from reviewmesh.foundation.addresses import available
from reviewmesh.foundation.bus.roles import SERVICES
from reviewmesh.foundation.config import CONSOLE_PORT, load_config, model_access
from reviewmesh.foundation.errors import BadInput, Unreachable
from reviewmesh.foundation.home import Home
from reviewmesh.foundation.text import listed
from reviewmesh.hosting import broker, services, supervisor


def up(*, json: Json = False) -> None:
    """Run the broker, a process for each service and the console, until Ctrl-C."""
    home = Home.current()
    config = load_config(home)
    services.log_as_json()

    def ready(mesh: broker.Running) -> None:
        if json:
            return emit({"url": mesh.url, "console": mesh.console, "home": str(home.root)})
        say(("The mesh is up", "bold"), f" at {mesh.url}. Commands that use {home.root} attach to it.")
        say(f"The console is at {mesh.console}; `reviewmesh principal token` prints what you sign in with.")
        if not model_access(config):
            say("ANTHROPIC_API_KEY is not set, so people take the models' place.")
        return None

    asyncio.run(supervisor.up(home, config, tell, ready))


def serve(service: str, /, *, listen: str | None = None) -> None:
    """Run one service against the broker at REVIEWMESH_URL, with the credentials in REVIEWMESH_CREDENTIALS.

    Args:
        service: router, verifier, reviewer, judge, auditor or console.
        listen: HOST:PORT for the console.
    """
    if service not in (*SERVICES, "console"):
        raise BadInput(f"there is no service {service!r}; choose one of {listed((*SERVICES, 'console'), 10)}")
    home = Home.current()
    config = load_config(home)
    local = broker.running(home)
    if not (url := os.environ.get("REVIEWMESH_URL") or (local and local.url)):
        raise Unreachable("no mesh is running here; start one with `reviewmesh up`, or set REVIEWMESH_URL")
    chosen = os.environ.get("REVIEWMESH_CREDENTIALS")
    credentials = Path(chosen) if chosen else None
    services.log_as_json()

    async def work() -> None:
        if service != "console":
            return await services.serve(service, url, home, config, credentials=credentials)
        from reviewmesh.console.service import serve

        return await serve(url, home, config, available(listen or config.console.listen, CONSOLE_PORT))

    async def run() -> None:
        asked = asyncio.create_task(services.stop_signal().wait())
        task = asyncio.create_task(work())
        await asyncio.wait([asked, task], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        await services.cancel(task)
        return await services.seal_the_rest(url, home, config, credentials) if service == "auditor" else None

    asyncio.run(run())
