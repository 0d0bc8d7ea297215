"""The docs agree with the repository: their links, paths, names, tables and example hold."""

import importlib
import json
import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import gairl
from engine.config.components import LEARNERS
from engine.config.methods import METHODS
from engine.runs.progress import Progress

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), ROOT / "demos/README.md", *sorted(DOCS.rglob("*.md"))]
SOURCE_PATH = re.compile(
    r"(?<![\w/.-])(?:engine|gairl_tui|gairl|tests|benchmarks|examples|demos|docs)/[\w/.-]*[\w/]"
)
BENCHMARKS = [
    "atari",
    "atari_speed",
    "corrections",
    "dqfd",
    "fairness",
    "going_on",
    "learning_report",
    "wide",
    "paper_claims",
    "preferences",
    "speed",
]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def source(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


@every_page
def test_every_relative_link_leads_somewhere(page):
    broken = [
        (file, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


@every_page
def test_every_source_path_exists(page):
    named = SOURCE_PATH.findall(page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_page_that_the_code_names_exists():
    code = source("engine/**/*.py", "gairl_tui/**/*.py", "benchmarks/*.py", "benchmarks/*.toml")
    named = re.findall(r"docs/[\w/-]+\.\w+", code)
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("name", ["architecture.md", "paper.md", "preferences.md"])
def test_the_classes_and_methods_that_a_page_names_are_defined(name):
    code = source("engine/**/*.py", "gairl_tui/**/*.py")
    named = re.findall(r"`([A-Z]\w+)\.(\w+)`", prose(DOCS / "how-it-works" / name))
    assert named
    for owner, member in named:
        body = re.search(rf"^class {owner}\b.*?(?=^class |\Z)", code, re.MULTILINE | re.DOTALL)
        assert body and re.search(rf"(def |self\.){member}\b", body[0]), f"{owner}.{member}"


def test_the_index_lists_every_page():
    listed = {file for file, _ in links(DOCS / "README.md")}
    assert listed == {page.resolve() for page in DOCS.glob("*/*.md")}


def test_the_metrics_page_has_every_field_of_progress_and_every_stored_metric():
    lines = source("tests/fixtures/*/*/metrics.jsonl").splitlines()
    rows = [json.loads(line) for line in lines if line]
    reported = {field.name for field in fields(Progress)}.union(*(row["metrics"] for row in rows))
    described = re.findall(r"`(\w+)`", (DOCS / "reference/metrics.md").read_text())
    assert reported <= set(described)


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_tables_are_those_of_the_saved_results(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark, pages = importlib.import_module(name), importlib.import_module("pages")
    written = {}

    def write_a_copy(page, tables):
        written[page] = Path(shutil.copy(page, tmp_path))
        pages.write_tables(written[page], tables)

    monkeypatch.setattr(benchmark, "write_tables", write_a_copy)
    benchmark.write_pages()
    assert written
    for page, copy in written.items():
        assert page.read_text() == copy.read_text()


def test_the_example_learner_trains_and_resumes(tmp_path, monkeypatch):
    page = (DOCS / "how-it-works/architecture.md").read_text()
    for table in (LEARNERS, METHODS):
        monkeypatch.setitem(table, "reinforce", None)  # so that the example's entry is removed
    exec(re.search(r"## Add a learner\n.*?```python\n(.*?)```", page, re.DOTALL)[1], {})
    seen, quick = [], {"envs": 2, "workers": 0, "clone_updates": 20, "labels": 4}
    run = gairl.train("cartpole", method="reinforce", out=tmp_path / "run", steps=600, **quick)
    before = (run / "policy.safetensors").read_bytes()
    gairl.resume(run, steps=1200, report=seen.append)
    assert seen[-1].finished
    assert seen[-1].metrics["entropy"] > 0
    assert (run / "policy.safetensors").read_bytes() != before
