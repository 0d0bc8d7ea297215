"""What the training loop promises: a fenced reward, the same weights again, a teacher's pace."""

from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from toy_tasks import SCRAMBLED, small, train, trained, weights

from engine.config.settings import PERSON
from engine.config.tasks import TASKS
from engine.demos.reading import read_demos
from engine.feedback.journal import Journal
from engine.launch.options import bundled_demos
from engine.runs.folder import Run
from engine.training.loop import Training

TAUGHT = {"teacher": "simulated", "labels": 24}


@pytest.fixture(scope="module")
def demos():
    return read_demos(bundled_demos(TASKS["cartpole"])).steps


@pytest.fixture(scope="module")
def taught(demos, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("taught"), small(**TAUGHT), demos)


def test_scrambling_the_true_reward_leaves_the_weights_identical(taught, demos):
    def retrained(name, scramble, demos, labels):
        teacher = f"{taught.run.folder}/"
        settings = small(SCRAMBLED, teacher=teacher, labels=len(labels), env={"scramble": scramble})
        return train(Run.create(Path(name), settings, labels=labels), demos)

    labels = Journal(taught.run.journal_path).in_force()
    noise = np.random.default_rng(0).normal(0, 100, len(demos))
    plain = retrained("plain", False, demos, labels)
    scrambled = retrained("scrambled", True, replace(demos, rewards=noise), labels)
    assert scrambled.episode_returns.recent != plain.episode_returns.recent
    assert np.array_equal(weights(scrambled), weights(plain))
    assert not np.array_equal(weights(retrained("fewer", False, demos, labels[:8])), weights(plain))


@pytest.mark.parametrize(("method", "blind"), [("gail", True), ("ppo", False)])
def test_only_a_method_that_declares_the_true_reward_is_moved_by_it(demos, method, blind):
    plain, scrambled = (
        trained(f"run{scramble}", small(SCRAMBLED, method, env={"scramble": scramble}), demos)
        for scramble in (False, True)
    )
    assert np.array_equal(weights(plain), weights(scrambled)) == blind


def test_labels_hold_no_true_reward(taught):
    labels = Journal(taught.run.journal_path).in_force()
    assert len(labels) == TAUGHT["labels"]
    assert all(clip.steps.rewards is None for label in labels for clip in label.clips)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_same_seed_gives_the_same_weights_with_any_number_of_workers(taught, demos, workers):
    again = trained("again", small(workers=workers, **TAUGHT), demos)
    assert np.array_equal(weights(again), weights(taught))


def test_another_seed_gives_other_weights(taught, demos):
    other = trained("other", small(seed=1, **TAUGHT), demos)
    assert not np.array_equal(weights(other), weights(taught))


@pytest.mark.parametrize("mode", ["clips", "live", "pairs"])
def test_a_run_stopped_twice_ends_as_if_it_never_was(demos, mode):
    settings = small(mode=mode, steps=2000, **TAUGHT)
    whole, run = trained("whole", settings, demos), Run.create(Path("resumed"), settings)
    assert not train(run, demos, stop_after=1).finished
    assert not train(run, demos, stop_after=2).finished
    resumed = train(run, demos)
    assert np.array_equal(weights(resumed), weights(whole))
    assert resumed.steps == whole.steps


def test_the_budget_of_steps_is_spent_and_not_passed(taught):
    assert 0 <= taught.settings.steps - taught.steps < taught.settings.envs


def test_training_waits_for_a_person_until_keys_come_or_they_finish(demos):
    run = Run.create(Path("run"), small(teacher=PERSON, labels=40))
    with closing(Training(run, demos)) as training:
        reports, query_pool = training.advance(), training.feedback.query_pool
        first, *_, waiting = islice(reports, 3)
        assert waiting.labels_awaited > 0
        assert (waiting.steps, waiting.updates) == (first.steps, first.updates)

        for clip in query_pool.clips(1) * waiting.labels_awaited:
            query_pool.record("good", [clip], PERSON, "clips")
        released = next(reports)
        assert released.updates > waiting.updates and released.labels_awaited > 0

        training.finish()
        *_, last = reports
        assert last.finished and last.labels == waiting.labels_awaited
