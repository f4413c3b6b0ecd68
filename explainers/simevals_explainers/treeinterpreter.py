import pandas as pd

from simevals.core import Context, SimEvalsError
from simevals.kinds import Attribution
from simevals.models import read_trees, require_model
from simevals.plugins import explains


@explains("tables", needs=("model", "trees"))
class TreeInterpreter:
    """Saabas's method: what each split on the decision path adds to a tree model's output."""

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = require_model(context)
        reading = read_trees(model, cases)
        if reading is None:
            raise SimEvalsError(
                "it needs a tree model whose inputs each come from one column. Use `shap`, which explains any model."
            )
        ensemble, matrix = reading
        values = pd.DataFrame(ensemble.path_contributions(matrix), cases.index, model.columns)
        return Attribution(values, ensemble.expected, ensemble.scale, "decision-path contributions")
