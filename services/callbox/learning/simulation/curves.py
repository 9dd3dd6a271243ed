"""Fit the learning curve P = a (1 - exp(-x / b)), and derive statistics from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, stats

# Above this multiple of the budget, or below this fraction of the first round, b is not identifiable.
_MAX_B_FACTOR = 100.0
_MIN_B_FACTOR = 0.1
_GRID_POINTS = 200


@dataclass(frozen=True)
class CurveFit:
    """`b` and `shift` are in labelled clips. A failed fit has no `b`, and an `error_message`."""

    b: float | None
    shift: float = 0.0
    error_message: str | None = None


def evaluate_learning_curve(
    labelled: Float[np.ndarray, "..."], *, ceiling: float, b: float | np.ndarray, shift: float = 0.0
) -> Float[np.ndarray, "..."]:
    return np.asarray(-ceiling * np.expm1(-np.maximum(labelled - shift, 0) / b))


def fit_curve(labelled: Int[np.ndarray, "rounds"], scores: Float[np.ndarray, "rounds"], *, ceiling: float) -> CurveFit:
    """Find b by least squares, with a fixed at the ceiling."""
    if not ceiling > 0:
        return CurveFit(None, error_message="Even with every clip labelled, the classifier finds nothing.")
    grid = np.geomspace(_MIN_B_FACTOR * labelled[0], _MAX_B_FACTOR * labelled[-1], _GRID_POINTS)

    def compute_squared_error(b: float | np.ndarray) -> np.ndarray:
        return np.asarray(np.square(evaluate_learning_curve(labelled, ceiling=ceiling, b=b) - scores).sum(axis=-1))

    best = int(compute_squared_error(grid[:, None]).argmin())
    if best == 0:
        return CurveFit(None, error_message="The curve is at the ceiling from the first round.")
    if best == len(grid) - 1:
        return CurveFit(None, error_message="The curve hardly rises within this budget.")
    return CurveFit(float(optimize.minimize_scalar(compute_squared_error, bounds=(grid[best - 1], grid[best + 1])).x))


def fit_shifted_curve(
    labelled: Int[np.ndarray, "rounds"], scores: Float[np.ndarray, "rounds"], *, ceiling: float
) -> CurveFit:
    """Fit b and a shift: a rare label's curve starts late, and that of a label with a prior starts early."""
    plain = fit_curve(labelled, scores, ceiling=ceiling)
    if plain.b is None:
        return plain
    if len(labelled) < 3:
        return CurveFit(None, error_message="A shifted curve needs at least three rounds.")

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        fitted = evaluate_learning_curve(labelled, ceiling=ceiling, b=np.exp(parameters[0]), shift=parameters[1])
        return np.asarray(fitted - scores)

    longest = _MAX_B_FACTOR * labelled[-1]
    bounds = ([np.log(_MIN_B_FACTOR * labelled[0]), -longest], [np.log(longest), labelled[-1]])
    fits = [
        optimize.least_squares(compute_residuals, [np.log(plain.b), shift], bounds=bounds, x_scale=[1, plain.b])
        for shift in (0, labelled[-1] / 4, labelled[-1] / 2)
    ]
    log_b, shift = min(fits, key=lambda fit: fit.cost).x
    return CurveFit(float(np.exp(log_b)), float(shift))


def count_clips_to_reach(
    level: float, labelled: Int[np.ndarray, "rounds"], scores: Float[np.ndarray, "rounds"]
) -> float | None:
    """Return where `scores` first reach `level`, interpolated linearly, and not before the first round."""
    if not len(reached := np.flatnonzero(scores >= level)):
        return None
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(level, scores[around], labelled[around]))


def compute_ratio_interval(
    ratio: Callable[[Int[np.ndarray, "kept"]], float | None], seeds: int
) -> tuple[float, float] | None:
    """Return a 95% interval for `ratio` over seeds: the jackknife on its logarithm, with Student's t.

    Both sides of the ratio lose the same seed, so the interval is paired. A bootstrap of five seeds is too narrow.
    """
    if seeds < 2:
        return None
    all_seeds = np.arange(seeds)
    values = [ratio(all_seeds), *(ratio(np.delete(all_seeds, seed)) for seed in all_seeds)]
    if not all(values):
        return None
    whole, *partial = np.log(np.array(values, float))
    margin = stats.t.ppf(0.975, seeds - 1) * np.sqrt((seeds - 1) * np.var(partial))
    return float(np.exp(whole - margin)), float(np.exp(whole + margin))
