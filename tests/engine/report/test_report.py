import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from engine.report.films import film_run
from engine.report.gathering import gather
from engine.report.study import report_study
from engine.runs.folder import find_run
from engine.study import records
from engine.study.records import Job, Manifest, Point, Result

HOSTILE = "=<b>$\\x$ [red]"


def table(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def store(variants, optimal):
    """A study at runs/made, from (task, method, alpha, each seed's returns or None)."""
    jobs, folder = [], Path("runs/made")
    for number, (task, method, alpha, seeds) in enumerate(variants):
        for seed, returns in enumerate(seeds):
            varied = {} if alpha is None else {"alpha": alpha}
            titles = {"task_title": task, "method_title": method, "task": task}
            jobs.append(Job(name=f"{number}/{seed}", varied=varied, seed=seed, values={}, **titles))
            (place := folder / jobs[-1].name).mkdir(parents=True)
            if returns is not None:
                known = {"demonstrations": [-60.0, -40.0], "random": [-100.0], "returns": returns}
                counts = {"steps": 100, "labels": 5, "seconds": 1.0, "teacher": "simulated"}
                records.save(
                    place / records.RESULT, Result(discrete=task == "a", **known, **counts)
                )
                curve = [
                    Point(0, 100, 0, -100.0),
                    Point(100, 100, 5, returns[0] if returns else None),
                ]
                records.save(place / records.CURVE, curve)
    manifest = Manifest(title=HOSTILE, jobs=jobs, optimal=optimal)
    records.save(folder / records.MANIFEST, manifest)
    return gather(folder, manifest)


def test_returns_are_normalised_and_spread_as_worked_by_hand():
    seeds = [[0.0, 40.0] * 5 + [130.0], [60.0] * 11, None]
    stated, unstated = store([("a", "m", None, seeds), ("b", "m", None, seeds)], {"a": 100})
    (variant,) = stated.variants
    assert variant.means == [30, 60]
    assert stated.normalised(variant.means).tolist() == [0.65, 0.8]
    assert unstated.normalised(variant.means).mean() == pytest.approx(1)
    # The first ten episodes alternate between 0.5 and 0.7, and the other seed's never differ.
    assert stated.variance(seeds[:2]) == pytest.approx((0.01 * 10 / 9 + 0) / 2)
    steps, mean, margin = variant.band()
    assert (steps.tolist(), mean.tolist()) == ([0, 100], [-100, 30])
    assert mean[1] + margin[1] == pytest.approx(
        stats.t.interval(0.95, 1, 30, stats.sem([0, 60]))[1]
    )


def test_a_studys_page_holds_its_four_figures_and_shows_names_as_text(gairl):
    seeds = [[0.0, 10.0], [20.0, 25.0]]
    variants = [("a", HOSTILE, 0.5, seeds), ("a", HOSTILE, 1, seeds), ("b", "bc", None, seeds[:1])]
    store([*variants, ("b", "late", None, [None])], {})
    done = gairl("report", "made")
    assert f"{HOSTILE}, alpha=0.5  2 of 2" in done.out
    assert re.search("late +0 of 1 +not run", done.out)
    assert "simulated teacher" in done.out
    folder = Path("runs/made/report")
    figures = {"returns", "curves-discrete", "curves-continuous", "variance"}
    assert {path.stem for path in folder.glob("*.png")} == figures
    page = (folder / "index.html").read_text()
    assert [link[:15] for link in re.findall('(?:src|href)="(.*?)"', page)] == [
        "data:image/png;"
    ] * 4
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert table(folder / "summary.csv")[0]["method"] == f"'{HOSTILE}, alpha=0.5"
    assert float(table(folder / "returns.csv")[0]["random"]) == -100


def drawn(name):
    return next(x for x in report_study(Path("runs/made")).sections if x.name == name).draw()


def test_a_method_has_one_colour_and_axis_whichever_alphas_a_task_ran():
    seeds = [[0.0, 10.0]]
    store([("a", "m", 0.1, seeds), ("a", "m", 1, seeds), ("b", "m", 0.5, seeds)], {})
    first, second = drawn("returns").axes
    assert len({x.get_color() for x in (*first.lines, *second.lines) if x.get_gid() == "m"}) == 1
    assert first.get_xlim() == second.get_xlim()
    assert second.get_xticks().tolist() == [0.1, 0.5, 1]


def test_a_wide_band_does_not_flatten_the_curves():
    store([("a", "m", None, [[0.0], [100.0]])], {})  # from -100 to 50 ± 635
    assert drawn("curves-discrete").axes[0].get_ylim() == pytest.approx((-150, 100))


def test_unknown_returns_are_not_drawn_as_zero(gairl):
    store([("a", "m", None, [[]])], {})
    found = gairl("report", "made", "--json").json
    assert found["summary"][0]["return"] is None
    assert table("runs/made/report/summary.csv")[0]["return"] == ""
    assert "unknown" in gairl("report", "made").out
    assert not any(name.endswith(".png") for name in found["files"])


def test_a_task_that_cannot_be_normalised_is_named():
    store([("a", "m", None, [[1.0]])], {"a": -500})
    assert any("a is not normalised" in note for note in report_study(Path("runs/made")).notes)


def test_a_runs_report_holds_its_curves_and_labels(gairl, taught):
    assert re.search("labels +12", gairl("report", "taught", "--out", "shown").out)
    assert len(table("shown/labels.csv")) == 12
    (trainer,) = table("shown/trainers.csv")
    assert (trainer["trainer"], trainer["labels"], trainer["agreement"]) == ("simulated", "12", "")
    steps = [int(row["steps"]) for row in table("shown/curves.csv")]
    assert len(steps) > 2
    assert np.all(np.diff(steps) > 0)
    assert {path.name for path in Path("shown").glob("*.png")} == {"curves.png", "labels.png"}
    page = Path("shown/index.html").read_text()
    order = ("not shown to be better", "The starting policy", "The result<", "It takes", "Curves")
    assert [page.index(each) for each in order] == sorted(page.index(each) for each in order)
    assert page.count("data:image/gif;base64,R0lGOD") == 2
    assert "already exists" in gairl("report", "taught", "--out", "shown").mistake
    assert "no run or study" in gairl("report", "nothing").mistake


def test_no_untrusted_module_is_run_for_the_pictures(taught):
    Path("theirs.py").write_text("open('ran', 'w')")
    stored = json.loads((taught / "run.json").read_text())
    stored["settings"]["task"] = "theirs:Pole-v0"
    (taught / "run.json").write_text(json.dumps(stored))
    filmed = film_run(find_run(taught))
    assert not filmed.films and "--trust" in filmed.caption and not Path("ran").exists()
