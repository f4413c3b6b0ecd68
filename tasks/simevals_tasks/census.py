"""A synthetic census."""

import numpy as np
import pandas as pd
from scipy.special import expit


def simulate_census(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Made-up adults, with columns like those of the Adult data and fitted to none of it."""
    age = np.clip(17 + rng.gamma(2.6, 8.3, count), 17, 90).astype(int)
    schooling = np.clip(rng.normal(10, 2.6, count), 1, 16).round().astype(int)
    married = rng.random(count) < 0.62 * expit((age - 27) / 3)
    rank = np.digitize(schooling + rng.normal(0, 2.5, count), [7.5, 10, 12, 14])
    hours = np.where(rng.random(count) < 0.45, 40, np.clip(rng.normal(41, 15, count), 1, 99).astype(int))
    gains = np.where(rng.random(count) < 0.08, rng.lognormal(8.7, 0.9, count).round(), 0).astype(int)
    log_odds = -3.1 + 2.3 * married + 0.27 * (schooling - 10) + 0.3 * rank + 0.03 * (hours - 40) + 3 * (gains > 7000)
    high = rng.random(count) < expit(log_odds - ((age - 50) / 20) ** 2)
    return pd.DataFrame(
        {
            "age": age,
            "employer": rng.choice(["private", "government", "self"], count, p=[0.73, 0.14, 0.13]),
            "years_of_school": schooling,
            "married": np.where(married, "yes", "no"),
            "occupation": np.array(["services", "trades", "clerical", "sales", "professional"])[rank],
            "capital_gain": gains,
            "hours_per_week": hours,
            "income": np.where(high, ">50K", "<=50K"),
        }
    )
