"""The `gairl` command. Each command imports what it needs when it runs, so `--help` is quick."""

import sys
from typing import NoReturn

import typer

from engine.errors import InputError, RunError
from gairl_tui.cli import (
    cluster,
    compare,
    console,
    demos_files,
    doctor,
    generate,
    listing,
    policy,
    report,
    study,
    training,
    watch,
)
from gairl_tui.cli.output import escape_output

# Rich's help and tracebacks would treble the time that `--help` takes.
app = typer.Typer(
    help="Teach a reinforcement-learning agent from a terminal, with demonstrations and keys.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.callback(invoke_without_command=True)(console.start)
app.command()(console.teach)
app.command()(console.attach)
app.command()(console.stop)
app.command()(training.train)
app.command()(training.resume)
app.command("eval")(policy.evaluate)
app.command()(policy.export)
app.command()(compare.compare)
app.command()(listing.snapshots)
app.command()(listing.labels)
app.command()(listing.runs)
app.command()(study.study)
app.command()(report.report)
app.command()(watch.watch)
app.command()(doctor.doctor)

demos = typer.Typer(
    help="Inspect, import, record and generate demonstrations.", no_args_is_help=True
)
demos.command()(demos_files.info)
demos.command("import")(demos_files.import_)
demos.command()(console.record)
demos.command()(generate.generate)
app.add_typer(demos, name="demos")
app.add_typer(cluster.app, name="cluster")


def main() -> None:
    escape_output()
    try:
        app(prog_name="gairl")
    except InputError as error:
        _fail(error, 2)
    except RunError as error:
        _fail(error, 1)
    except MemoryError as error:
        _fail(f"Out of memory. {error}".strip(), 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.", 1)


def _fail(error: object, status: int) -> NoReturn:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(status)
