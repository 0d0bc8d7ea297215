"""`gairl cluster`: a Dask scheduler and workers that admit only the holders of a certificate."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from engine.errors import InputError
from engine.paths import user_path

Certificate = Annotated[
    Path | None,
    Option(metavar="FILE", help="The cluster's. [default: ~/.config/gairl/cluster.pem]"),
]

app = typer.Typer(help="Start a Dask cluster with TLS, for studies.", no_args_is_help=True)
_PLACING = ("--host", "--interface", "--listen-address")
_PASSES_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command("certificate")
def make_certificate(
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: ~/.config/gairl/cluster.pem]")
    ] = None,
) -> None:
    """Make the private file that admits a machine to the cluster for a year."""
    from engine.study.tls import default_certificate, write_certificate

    write_certificate(path := user_path(out) if out else default_certificate())
    print(f"Wrote {path}. Every machine of the cluster needs a private copy.")


@app.command(context_settings=_PASSES_ON)
def scheduler(context: typer.Context, certificate: Certificate = None) -> None:
    """Run the scheduler. Other options, such as --host and --port, go to `dask scheduler`."""
    _become("scheduler", context.args, _checked(certificate))


@app.command(context_settings=_PASSES_ON)
def worker(
    context: typer.Context,
    address: Annotated[str, Argument(metavar="tls://HOST:PORT", help="The scheduler's.")],
    certificate: Certificate = None,
) -> None:
    """Run a worker. Later options, such as --nthreads, go to `dask worker`."""
    if not address.startswith("tls://"):
        raise InputError(f"Give the scheduler's address first, as tls://HOST:PORT, not {address}.")
    from engine.study.tls import address_towards

    file = _checked(certificate)
    # Each run has a process of its own already, and a nanny would open one more port.
    arguments = [address, "--no-nanny", *context.args]
    if not any(each.startswith(_PLACING) for each in context.args):
        # Without --host it would listen on every network.
        arguments += ["--host", address_towards(address)]
    _become("worker", arguments, file)


def _checked(certificate: Path | None) -> Path:
    from engine.study.tls import checked_certificate

    return checked_certificate(certificate and user_path(certificate))


def _become(role: str, arguments: Sequence[str], certificate: Path) -> NoReturn:
    from engine.study.tls import server_environment

    closed = ["--protocol", "tls", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{role}", *arguments, *closed]
    os.execve(sys.executable, command, os.environ | server_environment(certificate))
