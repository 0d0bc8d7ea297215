"""Saved results, and the tables that are written from them into the docs."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
NOT_RUN = "not run"


def results_path(name: str) -> Path:
    return ROOT / "benchmarks" / "results" / f"{name}.jsonl"


def saved_results(name: str) -> list[dict]:
    path = results_path(name)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def save_result(name: str, row: dict) -> None:
    with results_path(name).open("a") as file:
        print(json.dumps(row), file=file)


def write_tables(page: str, tables: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Replace the table under each `<!-- name -->` in a page of docs/. Row 0 is its head."""
    path = ROOT / "docs" / page
    text = path.read_text()
    for name, (head, *rows) in tables.items():
        table = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", text)
    path.write_text(text)
