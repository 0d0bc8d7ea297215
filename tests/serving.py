"""An engine in a thread of the tests' own process, which has torch loaded already."""

import threading
from contextlib import contextmanager
from pathlib import Path

from terminal import wait_for
from toy_tasks import small

from engine.address import is_live
from engine.client import Client
from engine.config import bundled_demos
from engine.demos.reading import read_demos
from engine.runs import Run
from engine.session import Session
from engine.tasks import TASKS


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
