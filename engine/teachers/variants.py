"""The ways in which a simulated teacher can be imperfect."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    """A simulated teacher's flaws. A deviation is the standard deviation of segments' scores."""

    mistakes: float = 0.1  # the share of ratings and choices that are flipped
    temperature: float = 0.0  # of Boltzmann noise, in deviations
    skips_below: float = 0.0  # the quantile of usual play under which clips get no answer
    tie: float = 0.0  # differences under this many deviations are called equal, or skipped
    memory: float = 1.0  # each step's weight relative to the step after it; below 1 is myopic
    readiness_to_blame: float = 1.0  # the chance that "bad" is pressed when it is meant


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
}
