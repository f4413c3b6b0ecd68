"""How much people and cases differ, assumed or estimated from a pilot."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri, owens_t

from simevals.core.errors import SimEvalsError

_MOST = 0.95


@dataclass(frozen=True)
class Variation:
    """An answer is right when a standard normal falls below a threshold. These are shares of its variance."""

    people: float = 0.05
    cases: float = 0.4
    people_by_arm: float = 0.02  # an explanation suits some people more than others
    cases_by_arm: float = 0.05

    def __post_init__(self) -> None:
        if not (min(astuple(self)) >= 0 and sum(astuple(self)) <= _MOST + 1e-9):
            raise SimEvalsError(
                f"The shares of variance should be at least 0 and add up to at most {_MOST}. Got {self}."
            )


def estimate_variation(trials: pd.DataFrame) -> dict[str, float]:
    """The shares that these trials can show, from how alike two answers are when they share a person or a case."""
    frame = trials.assign(residual=trials["correct"] - trials.groupby("arm")["correct"].transform("mean"))
    accuracy = float(frame["correct"].mean())
    shares = {}
    for name, unit, other in (("people", "participant", "case"), ("cases", "case", "participant")):
        if unit not in frame:
            continue
        # Pairs that share the other unit too would mix the two sources.
        both = [other] if other in frame else None
        in_any_arm, in_one_arm = (
            _pairs(frame, keys) - (_pairs(frame, keys + both) if both else 0) for keys in ([unit], [unit, "arm"])
        )
        across = in_any_arm - in_one_arm
        if not in_one_arm[1]:
            if across[1]:
                shares[name] = _latent(across[0] / across[1], accuracy)
            continue
        total = _latent(in_one_arm[0] / in_one_arm[1], accuracy)
        if across[1]:
            shares[name] = min(_latent(across[0] / across[1], accuracy), total)
            shares[f"{name}_by_arm"] = total - shares[name]
        else:
            # Nobody met two arms, so the total cannot be split; the assumed part stands.
            shares[f"{name}_by_arm"] = min(getattr(Variation, f"{name}_by_arm"), total)
            shares[name] = total - shares[f"{name}_by_arm"]
    # A small pilot often shows none of these by chance, and planning on that would overstate power.
    shares = {name: share for name, share in shares.items() if "arm" not in name or share > getattr(Variation, name)}
    assumed = sum(value for name, value in vars(Variation()).items() if name not in shares)
    scale = min(1.0, (_MOST - assumed) / max(sum(shares.values()), 1e-9))
    return {name: value * scale for name, value in shares.items()}


def _pairs(frame: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """The sum of products over pairs of trials with the same keys, and the number of such pairs."""
    groups = frame.groupby(keys)["residual"]
    sizes = groups.size()
    return np.array([(groups.sum() ** 2).sum() - (frame["residual"] ** 2).sum(), (sizes * (sizes - 1)).sum()])


def covariance(share: float, accuracy: float) -> float:
    """Of two answers whose normals have this correlation."""
    return float(accuracy * (1 - accuracy) - 2 * owens_t(ndtri(accuracy), np.sqrt((1 - share) / (1 + share))))


def _latent(observed: float, accuracy: float) -> float:
    if observed <= 1e-12:
        return 0.0
    if observed >= covariance(_MOST, accuracy):
        return _MOST
    return float(brentq(lambda share: covariance(share, accuracy) - observed, 0, _MOST))
