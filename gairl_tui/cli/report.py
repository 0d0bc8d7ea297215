"""`gairl report`. Only its pictures can need trust, and without that it leaves them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from engine.errors import InputError
from gairl_tui.cli.options import Json, Trust
from gairl_tui.cli.output import print_json, print_table, stdout_reserved

if TYPE_CHECKING:
    from engine.report.page import Report


def report(
    name: Annotated[str, Argument(metavar="RUN|STUDY", help="A folder, or its name under runs/.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new or empty folder. [default: report/ in RUN or STUDY]"),
    ] = None,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Write a run's or a study's tables and figures as HTML, PNG and CSV."""
    from engine.paths import user_path
    from engine.report.run import report_run
    from engine.report.study import report_study
    from engine.runs.folder import check_vacant, find_run
    from engine.runs.permissions import grant_trust
    from engine.study.records import REPORT, find_study

    if out is not None:
        check_vacant(out := user_path(out))
    if folder := find_study(name):
        found = report_study(folder)
    else:
        try:
            run = find_run(name)
        except InputError:
            raise InputError(
                f"There is no run or study '{name}', as a folder or under runs/."
            ) from None
        run.whole("report on")
        if trust:
            grant_trust(run)
        with stdout_reserved():
            folder, found = run.folder, report_run(run)
    files = found.write(out or folder / REPORT)
    if as_json:
        print_json({"page": str(files[0]), "files": list(map(str, files)), **summary_fields(found)})
    else:
        print_summary(found)
        if opening := found.opening:
            missing = None if opening.films else opening.caption
            for line in filter(None, (opening.verdict, missing)):
                print(line)
        print(f"Wrote {files[0]}, with its figures and tables beside it.")


def print_summary(found: "Report") -> None:
    table = found.sections[0].table
    print_table(table.header, table.shown(), spare=("labels", "normalised"))
    for note in found.shown_notes():
        print(note)


def summary_fields(found: "Report") -> dict[str, object]:
    table = found.sections[0].table
    return {"summary": [dict(zip(table.header, row, strict=True)) for row in table.data()]}
