"""Pictures in their frames must be patched cell by cell, or they pass the limit on bytes."""

import numpy as np
import pytest
from textual.app import App

from engine.scenes.geometry import Gauge, Scene, Window
from gairl_tui.playback.mode import Picture
from gairl_tui.widgets.monitors import Monitors
from gairl_tui.widgets.scene_view import SceneView


@pytest.mark.parametrize("gauges", [0, 3])
async def test_nothing_in_its_frame_counts_as_covering_a_picture(gauges):
    scene = Scene(Window(0, 0, 1, 1), gauges=(Gauge("tilt", 0, -1, 1, "0"),) * gauges)
    app, monitors = App(), Monitors()
    async with app.run_test(size=(80, 24)) as pilot:
        await app.mount(monitors)
        monitors.show([Picture("Clip", scene, np.zeros(2), 0, "")] * 2, "")
        await pilot.pause()
        for monitor in monitors.children:
            view = monitor.query(SceneView).first()
            touching = [
                widget
                for widget, (region, clip) in app.screen._compositor.visible_widgets.items()
                if region.intersection(clip).overlaps(view.content_region)
            ]
            assert touching[0] is view
