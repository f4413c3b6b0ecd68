"""Runs whose every name could be taken for markup, mathematics or a formula."""

import numpy as np
from helpers import mixed_table

import simevals

SCRIPT = "</script><script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
MONEY = r"$\bad{$ 5% & it's"
FORMULA = "=1+1"


def awkward_run(**settings):
    table = mixed_table(400).rename(columns={"amount": SCRIPT, "age": MONEY, "shop type": FORMULA})
    table[FORMULA] = table[FORMULA].replace({"web": IMAGE, "phone": FORMULA, "None": "日本語"})
    table["fraud"] = np.where(table.fraud, FORMULA, IMAGE)
    task = simevals.get_task("fraud", data=table, label="fraud", model="logistic", subgroup=FORMULA)
    names = {"shap": SCRIPT, "ice": MONEY, "neighbours": FORMULA, "anchors": IMAGE, "counterfactual": "_a|b"}
    arms = [{"name": name, "as": alias} for name, alias in names.items()]
    return simevals.run(task, explainers=arms, agents=[{"name": "linear", "as": MONEY}], cache=False, **settings)
