"""An engine in a thread of the tests' own process, which has torch loaded already."""

import threading
from contextlib import contextmanager
from pathlib import Path

from terminal import wait_for
from toy_tasks import small

from engine.config.tasks import TASKS
from engine.demos.reading import read_demos
from engine.ipc.client import Client
from engine.launch.options import bundled_demos
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.service.session import Session


def cartpole_run(folder="run", **changes):
    chosen = {"teacher": "person", "labels": 40, "demos": "bundled", **changes}
    demos = read_demos(bundled_demos(TASKS["cartpole"])).steps
    return Run.create(Path(folder), small(**chosen), demos)


@contextmanager
def served(run, attended=False):
    """Gives the session once there is play to judge, and stops it afterwards."""
    session = Session(run, attended)

    def serve():
        with session:
            for _ in session:
                pass

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    wait_for(lambda: is_live(run.folder))
    with Client(run.folder) as client:
        session.service.pictured.set()
        try:
            client.wait_until(lambda status: status.open)
            yield session
        finally:
            client.stop()
            thread.join()
