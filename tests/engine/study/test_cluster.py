"""Clusters use mutual TLS. Every server here is started by the test, on the loopback."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import Mock
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import dask
import distributed
import psutil
import pytest
from folders import ROOT
from small_studies import BRIEF, until, write

from engine.errors import InputError
from engine.runs.folder import Run
from engine.study import cluster, local, provenance, records, tls
from engine.study.reading import read_study
from engine.study.runner import Runner

PAGE = ROOT / "docs/reference/clusters.md"
TINY = f'{BRIEF}tasks = ["cartpole"]\nmethods = ["ppo"]\nseeds = 1'
STAND_INS = """
set -e
ssh() { mkdir -p $1; ln -sfn "$VENV" $1/venv; (cd $1; HOME=$PWD exec sh -c "$2") <&0; }
sbatch() { sh -c "${@: -1}" & }
"""


@pytest.fixture(autouse=True)
def home(workplace, monkeypatch):
    monkeypatch.setenv("HOME", str(workplace))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture
def client(monkeypatch):
    """Takes the place of Dask's, so that no connection is made."""
    monkeypatch.setattr(distributed, "Client", made := Mock(side_effect=OSError("mocked")))
    return made


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def shell(script):
    """Runs it, and afterwards ends all that it left in the background."""
    commands = Path("venv/bin").absolute()
    commands.mkdir(parents=True)
    (commands / "gairl").write_text(
        f'#!/bin/sh\nexec {sys.executable} -c "import gairl_tui.cli as c; c.main()" "$@"'
    )
    (commands / "gairl").chmod(0o700)
    places = {"VENV": str(commands.parent), "PATH": f"{commands}:{os.environ['PATH']}"}
    command = ["bash", "-c", STAND_INS + script]
    with subprocess.Popen(command, env=os.environ | places, process_group=0) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def listeners(group):
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group:
                sockets = psutil.Process(pid).net_connections()
                found += [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    return found


def greets(place, certificate):
    """Whether a port starts Dask's handshake with the holder of a certificate, or of none."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate)
    with suppress(OSError), context.wrap_socket(socket.create_connection(place, 60)) as line:
        return bool(line.recv(1))
    return False


def status_of(place):
    """Of an HTTP port's /health, which Dask serves by default. None if it is another port."""
    try:
        return (
            build_opener(ProxyHandler({}))
            .open(f"http://{place.ip}:{place.port}/health", timeout=60)
            .status
        )
    except HTTPError as error:
        return error.code
    except OSError:
        return None


@pytest.mark.parametrize(("recipe", "servers"), [("SSH", 3), ("Slurm", 2)])
def test_a_recipe_trains_as_written_and_admits_no_stranger(recipe, servers):
    script = re.search(f"## {recipe}\n.*?```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    here = {"10.0.0.1": "127.0.0.1", "8786": str(free_port()), "paper": write(TINY)}
    for theirs, ours in here.items():
        script = script.replace(theirs, ours)
    assert set(re.findall(r"(?:tls://|--host )([\w.]+)", script)) == {"127.0.0.1"}
    with shell(script) as process:
        assert process.wait(120) == 0
        trained_by = records.load(Path("runs/trial/cartpole/ppo/seed-0", records.CODE), list[str])
        assert trained_by == [provenance.this_release()]
        until(lambda: len(listeners(process.pid)) >= 2 * servers)
        ports = listeners(process.pid)
        assert {place.ip for place in ports} == {"127.0.0.1"}
        pages = {place: status_of(place) for place in ports}
        assert list(pages.values()).count(404) == servers
        tls.write_certificate(other := Path("other.pem"))
        for place in (place for place in ports if pages[place] != 404):
            holders = (tls.default_certificate(), other, None)
            assert [greets(place, each) for each in holders] == [True, False, False]


def test_stopping_a_study_brings_back_what_the_workers_have_trained(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 240)
    monkeypatch.setattr(cluster, "SAVE_SECONDS", 240)
    tls.write_certificate(tls.default_certificate())
    address = f"tls://127.0.0.1:{free_port()}"
    script = (
        f"gairl cluster scheduler --host {address} &\n"
        f"gairl cluster worker {address} --nthreads 1 --local-directory scratch"
    )
    study = read_study(write(TINY.replace("600", "100_000_000")))
    runner = Runner(study, Path("runs/trial"), remote=True)
    with shell(script):
        place = cluster.Cluster(address, sync_seconds=600)
        with closing(runner.run(study.manifest.jobs, place)) as course:
            next(course)
            until(lambda: list(Path("scratch").glob("**/metrics.jsonl")))
    run = Run(Path("runs/trial/cartpole/ppo/seed-0"))
    assert run.read_metrics()
    assert run.load_policy()


@pytest.mark.parametrize(
    "address",
    ["tcp://192.0.2.1:8786", "head.invalid:8786", "ws://192.0.2.1:80", "tcp://0.0.0.0:8786"],
)
def test_a_scheduler_off_the_loopback_is_not_contacted_without_tls(gairl, client, address):
    assert "Without TLS" in gairl("study", write(TINY), "--scheduler", address).mistake
    client.assert_not_called()


def test_a_tunnel_to_a_scheduler_without_tls_is_given_no_run(gairl, client):
    client.side_effect = None
    client.return_value.scheduler_info.return_value = {"address": "tcp://192.0.2.1:8786"}
    assert "Without TLS" in gairl("study", write(TINY), "--scheduler", "localhost:8786").mistake
    client.return_value.submit.assert_not_called()


def test_a_certificate_is_private_kept_and_needed(gairl, client):
    def refusal():
        return gairl("study", write(TINY), "--scheduler", "tls://192.0.2.1:8786").mistake

    assert "gairl cluster certificate" in refusal()
    assert gairl("cluster", "certificate").status == 0
    path = tls.default_certificate()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "already exists" in gairl("cluster", "certificate").mistake
    path.chmod(0o640)
    assert "Other users can open" in refusal()
    path.chmod(0o600)
    client.assert_not_called()
    assert "with this certificate" in refusal()
    assert client.call_args.kwargs["security"].require_encryption
    path.write_text("torn")
    assert "is not a file from" in refusal()


def test_a_certificate_in_dasks_own_configuration_is_used():
    own = {"distributed.comm.tls.ca-file": "ca.pem", "distributed.comm.tls.client.cert": "me.pem"}
    with dask.config.set(own):
        security = tls.client_security("tls://127.0.0.1:8786", None)
    assert (security.require_encryption, security.tls_client_cert) == (True, "me.pem")


def test_a_worker_with_other_code_trains_nothing():
    archive, failure = cluster.train_awhile(b"run", 1, "study", "0.2.0+edited")
    assert archive == b"run"
    assert "the study has 0.2.0+edited" in failure


def test_a_gpu_is_looked_for_on_the_worker_and_not_where_the_study_is_given(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    text = 'tasks = ["image_tasks:Spot-v0"]\nmethods = ["a2c"]\nseeds = 1\nsettings.device = "cuda"'
    study = read_study(write(text))
    runner = Runner(study, Path("runs/trial"), remote=True)
    runner.check(study.manifest.jobs)
    list(runner.run(study.manifest.jobs, local.Processes(1)))
    (job,) = study.manifest.jobs
    assert Run(runner.folder / job.name).settings.device == "cuda"
    assert "cannot use cuda on" in runner.failures[job.name]


def test_no_recipe_in_the_docs_starts_or_uses_a_scheduler_without_tls():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    blocks = [each for page in pages for each in page.read_text().split("```")[1::2]]
    assert set(re.findall(r"(?:--scheduler|cluster worker) (\S{6})", "".join(blocks))) == {"tls://"}
    assert not re.search(r"tcp://|dask[ -](scheduler|worker)", "".join(blocks))


def test_an_expired_certificate_is_renewed_as_the_page_says(gairl, monkeypatch):
    tls.write_certificate(path := tls.default_certificate())
    old = path.read_text()
    with monkeypatch.context() as later:
        later.setattr(tls, "datetime", Mock(now=lambda zone: datetime.now(zone) + timedelta(367)))
        with pytest.raises(InputError, match=r"expired .* every machine"):
            tls.checked_certificate(None)
    Path(re.search(r"`rm (\S+)`", PAGE.read_text())[1]).expanduser().unlink()
    assert gairl("cluster", "certificate").status == 0
    assert tls.checked_certificate(None).read_text() != old
