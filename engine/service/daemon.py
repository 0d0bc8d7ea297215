"""The process that the console starts: `python -P -m engine.service.daemon RUN`."""

import gc
import sys
from pathlib import Path

from engine.errors import InputError, RunError
from engine.runs.permissions import open_run
from engine.service.session import Session
from engine.service.watchdog import Abandoned


def main(folder: Path) -> None:
    try:
        with Session(open_run(folder), attended=True) as session:
            gc.freeze()  # Keeps garbage collection from scanning torch while a key waits.
            for _ in session:
                pass
    except Abandoned:
        pass  # The log and the consoles have been told.
    except (InputError, RunError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
