"""The ways in which a simulated teacher can be imperfect."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Variant:
    """A simulated teacher's flaws. A deviation is the standard deviation of segments' scores."""

    mistakes: float = 0.1  # the share of ratings and choices that are flipped
    temperature: float = 0.0  # of Boltzmann noise, in deviations
    skips_below: float = 0.0  # the quantile of usual play under which clips get no answer
    tie: float = 0.0  # differences under this many deviations are called equal, or skipped
    memory: float = 1.0  # each step's weight relative to the step after it; below 1 is myopic
    readiness_to_blame: float = 1.0  # the chance that "bad" is pressed when it is meant
    # What a clip is rated against: all recent play, which no person sees, or else the first or the
    # latest clips that were on screen.
    standard: Literal["play", "first", "latest"] = "play"
    praised_above: float = 0.5  # the quantile of those above which a clip is good
    missed_goals: float = 0.0  # the share of goals that are called failures
    missed_failures: float = 0.0  # and the reverse
    tiring: float = 0.0  # added to `mistakes` by the last label
    changes_wish: bool = False  # It wants stillness for the first half of the labels.
    reasons: int = 0  # how many it gives, of which the share `mistakes` is wrong


STANDARD = Variant()
VARIANTS = {
    "standard": STANDARD,
    "perfect": Variant(mistakes=0.0),
    "careless": Variant(mistakes=0.2),
    "boltzmann": Variant(mistakes=0.0, temperature=0.5),
    "skipping": Variant(skips_below=0.1),
    "equal": Variant(tie=0.2),
    "myopic": Variant(memory=0.9),
    "lopsided": Variant(readiness_to_blame=1 / 3),
    "fixed": Variant(standard="first"),
    "forgetful": Variant(standard="latest"),
    "slipping": Variant(standard="latest", missed_goals=0.1, missed_failures=0.1),
    "strict": Variant(standard="latest", missed_goals=0.2),
    "praising": Variant(standard="latest", praised_above=0.2),
    "tiring": Variant(standard="latest", tiring=0.2),
    "changing": Variant(standard="latest", changes_wish=True),
    "reasoning": Variant(reasons=5),
}
