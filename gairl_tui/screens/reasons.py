"""The page that explains the learned reward."""

from textual.content import Content

from engine.ipc.protocol import Explain, Insight
from gairl_tui import wording
from gairl_tui.playback.mode import Request
from gairl_tui.screens.overlays import Overlay
from gairl_tui.widgets import wants
from gairl_tui.wording import MUTED


class WantsOverlay(Overlay):
    def __init__(self, request: Request) -> None:
        super().__init__(wants.TITLE, "w", Content.styled("Thinking…", MUTED))
        request(Explain(), self.show)

    def show(self, insight: Insight) -> None:
        lines: list[Content | str] = []
        for reason in insight.reasons[:6]:
            low, high = (f"{end:z.2g}" if abs(end) < 10 else f"{end:.0f}" for end in reason.span)
            lines += [
                wording.assemble((f"{reason.share:4.0%} ", MUTED), wants.reason_words(reason)),
                wording.assemble(
                    (f"{low:>14} ", MUTED), wants.reason_curve(reason, 24), (f" {high}", MUTED)
                ),
            ]
        if lines:
            legend = "Each reason's share of the reward, and the reward across its range."
            lines.insert(0, Content.styled(legend, MUTED))
        lines = [*(lines or [wants.no_reasons(insight)]), "", *wants.findings(insight)]
        if insight.reasons:
            lines.append(
                wording.assemble("It trusts your keys ", (f"{insight.confidence:.0%}", "bold"), ".")
            )
        if insight.slips:
            lines.append(
                Content.styled("The history (h) replays, changes or removes a label.", MUTED)
            )
        self.text.update(Content("\n").join(lines))
