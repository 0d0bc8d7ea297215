"""The engine as a process of its own: `python -P -m engine.daemon RUN`. The console starts it."""

import gc
import sys
from pathlib import Path

from engine.errors import InputError, RunError
from engine.session import Session
from engine.trust import open_run
from engine.watchdog import Abandoned


def main(folder: Path) -> None:
    try:
        with Session(open_run(folder), attended=True) as session:
            gc.freeze()  # Or a key could wait while the collector goes through all of torch.
            for _ in session:
                pass
    except Abandoned:
        pass  # The log and the consoles have been told.
    except (InputError, RunError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
