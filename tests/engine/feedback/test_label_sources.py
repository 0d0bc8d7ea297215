"""A label is stored against the play that its clips came from, however late its key is."""

from dataclasses import replace

import numpy as np
import pytest
from serving import cartpole_run, served
from toy_tasks import small, trained

from engine.errors import InputError
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.journal import Journal
from engine.ipc.client import Client
from engine.ipc.labeller import Labeller
from engine.ipc.protocol import AddLabel
from engine.ipc.showing import Play
from engine.scenes.rendered_clip import RenderedClip


def test_clips_fetched_ahead_keep_their_own_step_and_sample_of_usual_play():
    run = cartpole_run()
    with served(run), Labeller(run.folder) as script, Client(run.folder) as console:
        script.wanted()
        (early,), shown = script.clips(1), console.ask(Play(5))
        while script.clips(1)[0].source == early.source:
            script.label("bad", *script.clips(1))
        live_buffer = RenderedClip.join([shown, console.ask(Play(5))])
        ids = [
            script.label("good", early),
            console.ask(AddLabel("good", (live_buffer[: len(shown)].clip(),), "live")).id,
            console.ask(AddLabel("good", (live_buffer[len(shown) :].clip(),), "live")).id,
        ]
        with pytest.raises(InputError, match="source"):
            script.label("good", replace(early, source=3))
    labels = {label.id: label for label in Journal(run.journal_path).in_force()}
    asked, rewound, newer = (labels[each] for each in ids)
    assert (asked.step, asked.usual) == (rewound.step, rewound.usual)
    assert newer.step > asked.step == early.source.step and newer.usual != asked.usual
    samples = BaselineClips(run.baseline_path)
    seen = early.steps.observations
    assert any(np.array_equal(each.observations, seen) for each in samples.load(asked.usual))
    assert samples.load(newer.usual)


def test_watching_without_judging_stores_no_sample():
    with served(run := cartpole_run()), Client(run.folder) as console:
        assert console.ask(Play(5)).clip().source.usual
    assert not list(run.baseline_path.glob("*"))


def test_a_label_does_not_keep_the_play_that_it_was_cut_from():
    labels = trained("run", small(teacher="simulated", labels=4)).journal.in_force()
    assert len(labels) == 4
    assert all(label.clips[0].steps.observations.base is None for label in labels)
