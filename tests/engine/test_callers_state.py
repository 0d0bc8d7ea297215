"""The Python API leaves the calling program's state and files as it found them."""

from contextlib import suppress
from pathlib import Path

import onnx
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import gairl

TINY = {"method": "ppo", "workers": 0, "envs": 2, "rollout_steps": 8, "steps": 32}


def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return torch.get_rng_state().tolist(), torch.get_num_threads(), pools


@pytest.mark.parametrize("interrupted", [False, True])
def test_training_restores_torchs_generator_and_the_thread_counts(interrupted):
    def report(progress):
        during.append(torch.get_num_threads())
        if interrupted:
            raise KeyboardInterrupt

    run, during = gairl.train("cartpole", **TINY), []
    threads = torch.get_num_threads()
    try:
        with threadpool_limits(2):
            torch.set_num_threads(2)
            torch.manual_seed(123)
            before = state()
            with suppress(KeyboardInterrupt):
                gairl.train("cartpole", report=report, **TINY)
            assert state() == before
            with suppress(KeyboardInterrupt):
                gairl.resume(run, steps=80, report=report)
            assert state() == before
    finally:
        torch.set_num_threads(threads)
    assert set(during) == {1}


def test_export_replaces_a_model_or_an_empty_file():
    runs, file = [gairl.train("cartpole", seed=seed, **TINY) for seed in (0, 1)], Path("p.onnx")
    file.touch()
    gairl.export(runs[0], file)
    first = onnx.load(file)
    gairl.export(runs[1], file)
    assert onnx.load(file).graph.initializer != first.graph.initializer


def test_export_overwrites_nothing_else():
    run = gairl.train("cartpole", **TINY)
    Path("notes.onnx").write_text("A week of notes.\n")
    Path("bare.onnx").write_bytes(b"\x08\x07")  # It parses as a model, but has no graph.
    for file in (Path("notes.onnx"), Path("bare.onnx"), run / "run.json"):
        content = file.read_bytes()
        with pytest.raises(gairl.InputError, match="is not an ONNX model"):
            gairl.export(run, file)
        assert file.read_bytes() == content
    with pytest.raises(gairl.InputError, match="is not an ONNX model"):
        gairl.export(run, run)
