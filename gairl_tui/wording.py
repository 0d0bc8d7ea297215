"""How the console words and styles keys, labels and figures. Nothing here is parsed as markup."""

import math
from collections.abc import Iterable

from textual.content import Content

from engine.feedback.labels import VERDICTS, Key
from engine.ipc.protocol import Entry, Evaluation
from engine.runs.progress import Estimate
from engine.text import escape_controls
from gairl_tui.playback.mode import Hint

KEY_STYLE = "bold $accent"
MUTED = "#9e9e9e"
FEWEST_EPISODES = 5  # for a mean to be worth showing
_CHOICES = {"left": "left is better", "right": "right is better", "equal": "both equal"}


def assemble(*parts: Content | str | tuple[str, str]) -> Content:
    """Join pieces of text, some with a style. Control characters are escaped.

    `Content.assemble` drops some of them after it has placed the styles, and then fails to draw.
    """

    def escaped(part: Content | str | tuple[str, str]) -> Content | str | tuple[str, str]:
        if isinstance(part, tuple):
            return escape_controls(part[0]), part[1]
        return escape_controls(part) if isinstance(part, str) else part

    return Content.assemble(*map(escaped, parts))


def hints(pairs: Iterable[Hint]) -> Content:
    return Content("  ").join(assemble((key, KEY_STYLE), " ", does) for key, does in pairs)


def verdict(key: Key) -> Content:
    kind, sign = VERDICTS[key]
    colour = "$primary" if kind == "choice" else "$success" if sign > 0 else "$error"
    return Content.styled(_CHOICES.get(key, key), f"bold {colour}")


def label(entry: Entry) -> Content:
    return assemble(f"#{entry.id} ", verdict(entry.key))


def count(number: float) -> str:
    """Format a number to three significant figures, such as 12.5k."""
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:z.3g}"


def figure(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def estimate(found: Estimate | None) -> str:
    """A mean with its 95% margin, such as 185 ±42. Too few episodes give no figure."""
    if found is None:
        return "not known yet"
    if found.margin is None or found.episodes < FEWEST_EPISODES:
        return "too early to say"
    digits = max(0, 1 - math.floor(math.log10(found.margin or abs(found.mean) or 10)))
    return f"{found.mean:z,.{min(digits, 4)}f} ±{found.margin:,.{min(digits, 4)}f}"


def sureness(found: Evaluation) -> str:
    if found.interval is None:
        return ""
    std, low, high = map(figure, (found.std, *found.interval))
    rate = "" if found.success_rate is None else f", {found.success_rate:.0%} succeed"
    return f"spread {std}, 95% interval {low} to {high}{rate}"


def expectation(key: Key, expected: Key | None) -> Content:
    """What the reward model had thought, to be said once the trainer's key is in."""
    if expected is None or VERDICTS[key][0] != VERDICTS[expected][0]:
        return Content()
    thought = "the same" if key == expected else _CHOICES.get(expected, expected)
    return Content.styled(f"  It had guessed {thought}.", MUTED)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def bar(share: float, width: int) -> Content:
    filled = round(width * min(1.0, max(0.0, share)))
    return assemble(("━" * filled, "$primary"), ("─" * (width - filled), "$secondary"))


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with `right` at its end. `left` is shortened if both do not fit."""
    room = max(0, width - right.cell_length - bool(right))
    return left.truncate(room, ellipsis=True, pad=True) + " " * bool(right) + right
