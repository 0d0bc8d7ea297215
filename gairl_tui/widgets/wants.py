"""What the learned reward likes and dislikes, in words and small curves."""

import numpy as np
from textual.content import Content

from engine.feedback.trainers import RANDOM, Trainer
from engine.ipc.protocol import Entry, Insight, Reason
from gairl_tui import wording
from gairl_tui.widgets.lines import Lines
from gairl_tui.wording import MUTED

TITLE = "What it thinks you want"
NOTHING_YET = "Nothing yet. Rate a few clips that do not end their episode."
NOT_YET_SURE = "No reason stands out from your keys yet."
NO_WORDS = "It has no words for what it sees. The reward under each picture shows its opinion."
MOST_SLIPS = 6
_LEVELS = "▁▂▃▄▅▆▇█"


def no_reasons(insight: Insight | None) -> Content:
    if insight and insight.images:
        return Content.styled(NO_WORDS, MUTED)
    return Content.styled(NOT_YET_SURE if insight and insight.recent else NOTHING_YET, MUTED)


def label_words(entry: Entry) -> Content:
    if entry.statement:
        return wording.assemble(f"#{entry.id} ", (entry.statement, "bold"))
    return wording.label(entry)


def trainer_words(trainer: Trainer) -> Content:
    facts = [wording.plural(trainer.labels, "label")] if trainer.labels else []
    if trainer.set_aside:
        facts.append(f"{wording.plural(trainer.set_aside, 'label')} set aside")
    if trainer.slips is not None:
        random = trainer.slips >= RANDOM
        facts.append("no pattern found" if random else f"about {trainer.slips:.0%} slips")
    if trainer.agreement is not None:
        facts.append(f"agrees with the others on {trainer.agreement:.0%}")
    return wording.assemble((trainer.name, "bold"), ": ", ", ".join(facts))


def reason_words(reason: Reason) -> Content:
    verb = ("likes:", "bold $success") if reason.likes else ("dislikes:", "bold $error")
    return wording.assemble(verb, " ", reason.phrase)


def reason_curve(reason: Reason, width: int) -> Content:
    curve = np.array(reason.curve)[np.linspace(0, len(reason.curve) - 1, width).round().astype(int)]
    levels = np.rint(7 * (curve - curve.min()) / (np.ptp(curve) or 1)).astype(int)
    return Content.styled("".join(_LEVELS[level] for level in levels), "$primary")


def findings(insight: Insight) -> list[Content]:
    """Lines that say how far the learned reward can be believed."""
    lines = []
    if insight.outdated:
        older = wording.plural(insight.outdated, "older label")
        changed = "Your wish seems to have changed", "bold $warning"
        lines.append(wording.assemble(changed, f", so it has let {older} go."))
    if insight.recent:
        keys = f"{insight.predicted} of your last {wording.plural(insight.recent, 'key')}"
        lines.append(wording.assemble("From your other keys, it predicts ", (keys, "bold"), "."))
    if insight.endings:
        endings = f"{insight.goals} of {wording.plural(insight.endings, 'recent ending')}"
        lines.append(wording.assemble("It takes ", (endings, "bold"), " for the goal."))
    if insight.slips:
        slips = Content(", ").join(map(wording.label, insight.slips[::-1][:MOST_SLIPS]))
        more = len(insight.slips) - MOST_SLIPS
        lines.append(wording.assemble("Possible slips: ", slips, f" and {more} more" * (more > 0)))
    return lines


class Wants(Lines):
    """A short summary of the learned reward, shown beside the picture."""

    BORDER_TITLE = TITLE

    def show(self, insight: Insight | None) -> None:
        width = self.size.width
        reasons = [
            wording.spread(reason_words(reason), reason_curve(reason, 6), width)
            for reason in (insight.reasons[:5] if insight else ())
        ]
        self.put(
            *reasons or [no_reasons(insight)],
            "",
            *(findings(insight) if insight else ()),
        )
