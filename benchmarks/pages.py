"""Saved results, and the tables that are written from them into the docs."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
RESULT_PAGES = ROOT / "docs" / "how-it-works"
MEDIA = ROOT / "docs" / "media"
CACHE = user_cache_path("gairl")
NOT_RUN = "not run"


def lock(name: str) -> FileLock:
    """A lock between the benchmarks that run at once in this checkout."""
    return FileLock(CACHE / "locks" / f"{zlib.crc32(f'{ROOT}/{name}'.encode()):08x}")


def results_path(name: str) -> Path:
    return ROOT / "benchmarks" / "results" / f"{name}.jsonl"


def saved_results(name: str) -> list[dict]:
    path = results_path(name)
    with lock(name):
        lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def save_result(name: str, row: dict) -> None:
    with lock(name), results_path(name).open("a") as file:
        print(json.dumps(row), file=file)


def write_tables(page: Path, tables: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Replace the table under each `<!-- name -->` in a page. Row 0 is its head."""
    text = page.read_text()
    for name, (head, *rows) in tables.items():
        table = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        text, found = re.subn(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", text)
        if not found:
            raise LookupError(f"{page} has no <!-- {name} --> to put that table under.")
    page.write_text(text)
