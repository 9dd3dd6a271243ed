"""Strategy names and constants without heavy imports, for the web process and the CLI's help."""

from typing import Literal

StrategyName = Literal["default", "random", "ratio-max", "clustering", "coreset"]
Reason = Literal["random", "uncertain", "likely", "rare", "coverage", "typical", "outlier", "cluster"]

# One clip in this many is random under any strategy, so that quality can be estimated without bias.
RANDOM_EVERY = 10
# The default classifier's scores are tuned for F1 at 0.5 and biased high; below this a label is not suggested.
MIN_SUGGESTION_SCORE = 0.4

STRATEGIES: dict[StrategyName, str] = {
    "default": "Distinct sounds unlike those already heard, and doubtful clips of the labels with the fewest examples",
    "random": "Any clip, by chance",
    "ratio-max": "The clips with the most doubtful label",
    "clustering": "A typical, an unusual and three random clips from each group of similar sounds",
    "coreset": "The clips least like any heard so far",
}
