"""Synthetic e-commerce orders. The rates and effects are made up, and are fitted to no real shop."""

import numpy as np
import pandas as pd
from scipy.special import expit

_TYPICAL_PRICES = {
    "groceries": 45,
    "clothing": 70,
    "home": 95,
    "electronics": 260,
    "gift cards": 80,
    "travel": 380,
}


def simulate_orders(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Ninety days of orders. `true_risk` is the chance from which `is_fraud` was drawn."""

    def sometimes(chance: float | np.ndarray) -> np.ndarray:
        return rng.random(count) < chance

    def pick(chances: dict[str, float]) -> np.ndarray:
        return rng.choice(list(chances), count, p=list(chances.values()))

    seconds = np.sort(rng.integers(90, size=count) * 86_400 + (rng.normal(15, 5, count) % 24 * 3600).astype(int))
    hour = seconds // 3600 % 24
    category = pick(dict(zip(_TYPICAL_PRICES, (0.24, 0.26, 0.18, 0.16, 0.08, 0.08), strict=True)))
    account_age = np.where(sometimes(0.16), rng.integers(0, 10, count), rng.gamma(1.5, 350, count).astype(int) + 10)
    new_account = account_age < 10
    burst = sometimes(0.05)
    amount = pd.Series(category).map(_TYPICAL_PRICES).to_numpy() * rng.lognormal(0, 0.75, count)
    amount = np.where(burst & sometimes(0.5), rng.uniform(1, 12, count), amount).round(2)
    past_orders = rng.poisson(account_age / 60)
    new_device = new_account | sometimes(0.17)
    abroad = sometimes(np.where(new_device, 0.2, 0.04))
    orders = pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
            "amount": amount,
            "category": category,
            "hour": hour,
            "account_age_days": account_age,
            "past_orders": past_orders,
            "past_chargebacks": rng.binomial(past_orders, rng.beta(0.15, 8, count)),
            "orders_last_hour": rng.poisson(np.where(burst, 4, 0.15)),
            "failed_payments": rng.poisson(np.where(burst, 2, 0.1)),
            "new_device": new_device,
            "password_just_reset": ~new_account & sometimes(np.where(new_device, 0.3, 0.02)),
            "card_from_abroad": abroad,
            "billing_to_shipping_km": np.where(
                sometimes(0.06),
                np.nan,
                np.where(sometimes(0.7 - 0.4 * abroad), 0, rng.lognormal(4.5, 1.5, count).round()),
            ),
            "shipping": pick({"standard": 0.65, "express": 0.25, "pickup": 0.1}),
            "email": pick({"webmail": 0.72, "company": 0.22, "disposable": 0.06}),
        }
    )
    risk = _risk(orders, rng.normal(0, 0.8, count))
    return orders.assign(true_risk=risk, is_fraud=sometimes(risk).astype(int))


def _risk(orders: pd.DataFrame, unseen: np.ndarray) -> np.ndarray:
    """Four patterns of fraud. `unseen` stands for what no column records."""
    large = np.log(orders.amount / 100)
    far = orders.billing_to_shipping_km > 150
    resellable = orders.category.isin(["electronics", "gift cards"])
    patterns = {
        "stolen card": -6.2 + 2.4 * (orders.account_age_days < 10) + 1.6 * orders.card_from_abroad + 1.3 * resellable
        + 0.9 * (orders.shipping == "express") + 1.5 * (orders.email == "disposable") + 0.6 * large,
        "account takeover": -7 + 4.4 * (orders.new_device & orders.password_just_reset) + 2 * far
        + 1.2 * (orders.hour < 6) + 0.6 * large,
        "card testing": -7 + 0.6 * orders.orders_last_hour + 0.8 * orders.failed_payments + 2.2 * (orders.amount < 12),
        "false chargeback": -5.3 + 2.4 * np.minimum(orders.past_chargebacks, 2) + 0.5 * large,
    }  # fmt: skip
    return 1 - np.prod([expit(-(log_odds.to_numpy() + unseen)) for log_odds in patterns.values()], axis=0)
