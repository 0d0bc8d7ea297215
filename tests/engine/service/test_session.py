"""An engine as its clients meet it."""

import os
import stat
from dataclasses import replace

import numpy as np
import pytest
from serving import cartpole_run, served
from terminal import wait_for

from engine.demos.reading import read_demos
from engine.errors import InputError, RunError
from engine.feedback.journal import Journal
from engine.ipc import protocol, showing
from engine.ipc.client import Client
from engine.ipc.server import Events
from engine.runs.address import Address, is_live, private_folder
from engine.runs.progress import Progress
from engine.service import session


@pytest.fixture
def run():
    return cartpole_run()


@pytest.fixture
def client(run):
    with served(run), Client(run.folder) as client:
        yield client


def on_disk(run):
    return Journal(run.journal_path).in_force()


def dislike_tilt(client, count):
    """Rate clips by the pole's tilt alone."""
    rendered_clips = [rendered for (rendered,) in client.ask(protocol.Questions(count))]
    rendered_clips = [
        rendered for rendered in rendered_clips if not rendered.steps.terminations[-1]
    ]
    tilts = np.array(
        [np.abs(rendered.steps.next_observations[:, 2]).mean() for rendered in rendered_clips]
    )
    for rendered, tilt in zip(rendered_clips, tilts, strict=True):
        client.ask(
            protocol.AddLabel("good" if tilt < np.median(tilts) else "bad", (rendered.clip(),))
        )
    return rendered_clips


def test_a_label_is_on_disk_when_it_is_acknowledged_and_holds_no_true_reward(run, client):
    ((rendered,),) = client.ask(protocol.Questions(1))
    entry = client.ask(protocol.AddLabel("good", (rendered.clip(),)))
    (label,) = on_disk(run)
    assert (label.id, label.key, label.by) == (entry.id, "good", "person")
    assert np.array_equal(label.clips[0].steps.observations, rendered.steps.observations)
    assert label.clips[0].steps.rewards is None


def test_a_malformed_label_is_refused_before_it_reaches_the_journal(run, client):
    clip = client.ask(showing.Play(5)).clip()
    broken = replace(clip, steps=replace(clip.steps, observations=clip.steps.observations * np.nan))
    strange = replace(clip, steps=replace(clip.steps, actions=clip.steps.actions + 7))
    for key, clips, cause in (
        ("great", (clip,), "Unknown key"),
        ("left", (clip,), "two clips"),
        ("good", (broken,), "finite"),
        ("good", (strange,), "from 0 to 1"),
    ):
        with pytest.raises(InputError, match=cause):
            client.ask(protocol.AddLabel(key, clips))
    assert on_disk(run) == []


def test_the_reward_forgets_a_removed_label_and_undo_spares_other_teachers(run, client):
    steps = dislike_tilt(client, 6)[0].steps
    before = client.ask(protocol.Score(steps))
    clip = client.ask(showing.Play(20)).clip()
    mine = client.ask(protocol.AddLabel("bad", (clip,)))
    theirs = client.ask(protocol.AddLabel("bad", (clip,), by="script"))
    assert not np.allclose(client.ask(protocol.Score(steps)), before)
    assert client.ask(protocol.Remove()).id == mine.id
    client.ask(protocol.Remove(theirs.id))
    assert np.allclose(client.ask(protocol.Score(steps)), before)


def test_it_says_what_the_keys_dislike_and_which_one_slipped():
    run = cartpole_run(labels=1000, rollout_steps=512, steps=4000, clip_steps=15)
    with served(run), Client(run.folder) as client:
        rendered_clips = dislike_tilt(client, 70)
        worst = np.argmax(
            [np.abs(rendered.steps.next_observations[:, 2]).mean() for rendered in rendered_clips]
        )
        slip = client.ask(protocol.Change(int(worst) + 1, "good"))
        insight = client.ask(protocol.Explain())
    assert (False, "pole tilt, either way") in [(r.likes, r.phrase) for r in insight.reasons]
    assert slip.id in [entry.id for entry in insight.slips]
    assert insight.predicted > insight.recent / 2


def test_driving_starts_from_the_step_shown_and_is_kept_as_a_demonstration(run, client):
    shown = client.ask(showing.Play(6))
    client.ask(showing.Play(500))
    client.ask(showing.Play(3))
    client.ask(showing.WindBack(4))
    controls = client.ask(showing.Drive())
    driven = client.ask(showing.Act(controls.press("right", controls.free))).steps
    assert np.array_equal(driven.observations[0], shown.steps.next_observations[3])
    assert driven.actions.tolist() == [1]
    assert client.ask(protocol.AddDemonstration(driven))
    assert client.ask(protocol.AddDemonstration(shown.steps))
    assert len(read_demos(run.folder / "driven.npz").steps.episodes()) == 2


def test_finish_ends_a_run_that_waits_for_keys(run, client):
    client.wait_until(lambda status: status.progress.labels_awaited > 0)
    client.ask(protocol.Finish())
    assert client.ended.result().reason == "finished"
    assert client.status.progress.finished
    with pytest.raises(RunError, match="stopped"):
        client.ask(protocol.Hello())


def test_an_engine_left_waiting_saves_and_exits():
    run = cartpole_run(idle_minutes=0.005)
    with session.Session(run) as held:
        *_, last = held
    assert (held.ended.reason, last.finished) == ("idle", False)
    assert not is_live(run.folder)
    with session.Session(run) as again:
        assert again.training.steps == last.steps > 0


def test_two_engines_never_share_a_run(run, client, monkeypatch):
    monkeypatch.setattr(session, "HANDOVER_SECONDS", 0)
    with pytest.raises(InputError, match="Another engine"), session.Session(run):
        pass
    assert client.ask(protocol.Hello()).pid == os.getpid()


def test_the_socket_and_its_key_are_private_and_go_with_the_engine(run, gairl):
    with served(run):
        address = Address.of(run.folder)
        assert address.socket_path.parent == address.key_path.parent == private_folder()
        assert stat.S_IMODE(private_folder().stat().st_mode) == 0o700
        assert "Saved and stopped" in gairl("stop", run.folder).out
    assert not address.socket_path.exists() and not address.key_path.exists()
    assert "not running" in gairl("stop", run.folder).out


def test_a_runtime_folder_that_others_can_open_is_refused(workplace, monkeypatch):
    (shared := workplace / "shared").mkdir()
    shared.chmod(0o755)
    monkeypatch.setenv("GAIRL_RUNTIME_DIR", str(shared))
    with pytest.raises(RunError, match="only you can open"):
        private_folder()


def test_a_client_that_leaves_is_forgotten(run):
    with served(run) as held:
        with Client(run.folder) as visitor:
            visitor.ask(protocol.Hello())
            assert len(held.service.server.clients()) == 2
        wait_for(lambda: len(held.service.server.clients()) == 1)


def test_a_slow_client_gets_every_reply_but_only_the_newest_status():
    events = Events(None)
    for number in range(50):
        events.put(protocol.Status(Progress("", number, 0, 0, 0, 0, 0, 0, None), True, True))
        events.put(protocol.Reply(number))
    status, *replies = events.get(0)
    assert status.progress.steps == 49
    assert [reply.ticket for reply in replies] == list(range(50))
