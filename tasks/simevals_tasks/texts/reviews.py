"""Synthetic hotel reviews, made from templates. Each says whether the guest would return."""

import numpy as np
import pandas as pd
from scipy.special import expit

# How much each part of a stay matters, and the words for it at its worst and at its best.
_ASPECTS = {
    "room": (1.0, ["dirty", "cramped", "gloomy"], ["spotless", "spacious", "bright"]),
    "staff": (1.2, ["rude", "careless", "slow"], ["friendly", "helpful", "attentive"]),
    "bed": (0.8, ["lumpy", "hard", "narrow"], ["comfortable", "soft", "wide"]),
    "breakfast": (0.5, ["stale", "cold", "bland"], ["fresh", "tasty", "generous"]),
    "street": (0.4, ["noisy", "shabby", "crowded"], ["quiet", "pretty", "peaceful"]),
    "lobby": (0.2, ["dated", "draughty", "dull"], ["elegant", "modern", "welcoming"]),
}
_OPINIONS = ["The {} was {}.", "We found the {} {}.", "I thought the {} was {}.", "Our {} seemed {}."]
_OPENINGS = ["We stayed in {}.", "I came for work in {}.", "This was a family trip in {}.", "I booked late, in {}."]
_MONTHS = ["January", "March", "April", "June", "August", "September", "November", "December"]
_DENIED = 0.15  # of opinions are put as "not" the opposite, which a model of single words misreads
_DECISIVENESS = 1.6


def simulate_reviews(count: int, rng: np.random.Generator) -> pd.DataFrame:
    reviews, satisfaction = zip(*(_review(rng) for _ in range(count)), strict=True)
    returns = rng.random(count) < expit(_DECISIVENESS * np.array(satisfaction))
    return pd.DataFrame({"review": reviews, "would_return": np.where(returns, "yes", "no")})


def _review(rng: np.random.Generator) -> tuple[str, float]:
    sentences = [str(rng.choice(_OPENINGS)).format(rng.choice(_MONTHS))]
    satisfaction = 0.0
    for aspect in rng.permutation(list(_ASPECTS))[: rng.integers(3, 6)]:
        importance, bad, good = _ASPECTS[aspect]
        is_good = rng.random() < 0.5
        is_denied = rng.random() < _DENIED
        word = rng.choice(good if is_good != is_denied else bad)
        sentences.append(str(rng.choice(_OPINIONS)).format(aspect, f"not {word}" if is_denied else word))
        satisfaction += importance if is_good else -importance
    return " ".join(sentences), satisfaction
