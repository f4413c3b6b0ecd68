import numpy as np
import pytest
from helpers import rows_of

import simevals

COSTS = {"ok": {"pay": 0, "check": 1, "refuse": 4}, "bad": {"refuse": 0, "pay": 9, "check": 1.5}}


def run(table, costs):
    task = simevals.get_task("decision", data=table.replace({"fraud": {0: "ok", 1: "bad"}}), label="fraud", costs=costs)
    return simevals.run(task, explainers=[], agents=["linear"])


@pytest.mark.parametrize("costs", [COSTS, [[9, 1.5, 0], [0, 1, 4]]])
def test_the_cost_is_that_of_the_cheapest_action_in_expectation(table, costs):
    result = run(table, costs)
    paid = [
        COSTS[row.label][
            min(COSTS["ok"], key=lambda action: row.p_ok * COSTS["ok"][action] + row.p_bad * COSTS["bad"][action])
        ]
        for row in result.predictions.query("arm == 'score'").itertuples()
    ]
    assert rows_of(result).score["score"] == pytest.approx(np.mean(paid)) and len(set(paid)) > 3


@pytest.mark.parametrize(
    ("costs", "message"),
    [({"ok": COSTS["ok"], "awful": COSTS["bad"]}, "one row for each"), ({**COSTS, "bad": {"pay": 1}}, "finite cost")],
)
def test_costs_must_fit_the_classes(table, costs, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        run(table, costs)
