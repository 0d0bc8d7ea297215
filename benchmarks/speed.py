"""gairl beside its peers, for docs/how-it-works/speed.md. Run it on an otherwise idle machine.

    python benchmarks/speed.py               measure what is missing, then write the tables
    python benchmarks/speed.py 'trpo/*'      only the rows that match
    python benchmarks/speed.py --again td3   measure a row anew

The peers are installed on first use, in the user's cache folder. Each result is saved as it ends.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from overlays import environment_with
from pages import NOT_RUN, RESULT_PAGES, save_result, saved_results, write_tables
from peers.environments import python_of
from speed_rows import GAIRL, ROWS, Row

SIDES = Path(__file__).parent / "peers"


def measure(row: Row, side: str, told: dict, scratch: Path) -> dict:
    """A side's best configuration, in a process of its own."""
    if side == GAIRL:
        command = [sys.executable, SIDES / "ours.py"]
    else:
        command = [python_of("imitation" if side == "imitation" else "sb3"), SIDES / "theirs.py"]
    work = row.work | told | {"side": side, "tried": row.tried[side], "scratch": str(scratch)}
    answer = scratch / "answer.json"
    command, variables = [*command, json.dumps(work), answer], environment_with(row.overlay)
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{side} failed on {row.title}:\n{done.stderr}")
    found = json.loads(answer.read_text())
    return max(found, key=lambda each: _merit(row, each)) | {"tried": found}


def _merit(row: Row, result: dict) -> float:
    """Higher is better. Learners from comparisons have the same time, so their return counts."""
    if row.work["kind"] == "prefs":
        return result["return"]
    return result["value"] if row.work["kind"] == "rate" else 1 / result["value"]


def _newest() -> dict[tuple[str, str, int], dict]:
    return {(each["row"], each["side"], each["seed"]): each for each in saved_results("speed")}


def write_pages() -> None:
    results = _newest()

    def median(name: str, side: str) -> dict | None:
        found = [results.get((name, side, seed)) for seed in range(ROWS[name].seeds)]
        return sorted(found, key=lambda x: x["value"])[len(found) // 2] if all(found) else None

    def figure(row: Row, result: dict | None) -> str:
        if result is None:
            return NOT_RUN
        if row.work["kind"] == "rate":
            return f"{result['value']:,.0f} steps/s"
        if row.work["kind"] == "prefs":
            return f"a return of {result['return']:,.0f} in {result['value']:.0f} s"
        return f"{'' if result.get('reached', True) else 'more than '}{result['value']:.1f} s"

    beside = [["work", "gairl", "peer", "the peer's", "gairl is faster by", "target", "met"]]
    alone = [["task", "steps", "wall time", "target"]]
    for name, row in ROWS.items():
        own = median(name, GAIRL)
        if len(row.tried) == 1:
            steps = f"{own['steps']:,}" if own else ""
            alone.append([row.title, steps, figure(row, own), f"{row.target} s"])
        for side in (side for side in row.tried if side != GAIRL):
            peer, ratio, met = median(name, side), "", ""
            target = row.other_targets.get(side, row.target)
            if own and not own.get("reached", True):
                met = "no"
            elif own and peer:
                times, bound = _merit(row, own) / _merit(row, peer), not peer.get("reached", True)
                unit = "x the return" if row.work["kind"] == "prefs" else "x"
                ratio = f"{'more than ' if bound else ''}{times:.1f}{unit}"
                met = "yes" if times >= target else "unknown" if bound else "no"
            cells = [figure(row, own), side, figure(row, peer), ratio, f"{target:g}x", met]
            beside.append([row.title, *cells])
    write_tables(RESULT_PAGES / "speed.md", {"peers": beside, "default": alone})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], help=", ".join(ROWS))
    parser.add_argument("--again", action="store_true", help="also what is already saved")
    given = parser.parse_args()
    for name in (name for each in given.patterns for name in ROWS if fnmatch(name, each)):
        row, done = ROWS[name], {} if given.again else _newest()
        wanted = [(side, seed) for side in row.tried for seed in range(row.seeds)]
        if missing := [each for each in wanted if (name, *each) not in done]:
            with tempfile.TemporaryDirectory() as scratch:
                told = row.prepare(row.work, Path(scratch))
                for side, seed in missing:
                    if row.work["kind"] == "prefs" and side != GAIRL:
                        told["seconds"] = _newest()[name, GAIRL, seed]["value"]
                    result = measure(row, side, told | {"seed": seed}, Path(scratch))
                    save_result("speed", {"row": name, "side": side, "seed": seed, **result})
                    print(f"{name}, {side}: {result['value']:,.1f}", flush=True)
                    write_pages()
    write_pages()


if __name__ == "__main__":
    main()
