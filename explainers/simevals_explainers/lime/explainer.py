from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from simevals.core import Context, SimEvalsError, row_seeds
from simevals.data import Schema, Unit
from simevals.kinds import Attribution, Documents, Highlight
from simevals.models import outputs_on, require_model, with_columns
from simevals.plugins import explains
from simevals_explainers.lime.bins import Binned
from simevals_explainers.lime.text import text_lime
from simevals_explainers.lime.unbinned import Unbinned
from simevals_explainers.texts.designs import LIME_SAMPLES
from simevals_explainers.variables import variables_of, weights_on_columns

_POOL_WINDOWS = 10
_MOMENT_CELLS = 2**21


@explains("tables", "text", needs=("model",))
@dataclass(frozen=True)
class Lime:
    """LIME with the `lime` package's sampling, kernel and ridge fit, batched."""

    samples: Annotated[int, Field(ge=2, le=1_000_000)] | None = None  # 5,000, or as many as a classifier's text needs
    kernel_width: PositiveFloat | None = None
    features: PositiveInt | None = None  # refit on this many of the highest weights; by default, keep all
    unit: Unit | None = None  # of text
    bins: bool = True  # False fits slopes, for each standard deviation of a number

    def __call__(self, cases: pd.DataFrame | Documents, context: Context) -> Attribution | Highlight:
        if isinstance(cases, Documents):
            if self.features is not None:
                raise SimEvalsError("`features` is for tables. Limit the marks on a text with `show.top_k`.")
            return text_lime(cases, context, self.unit, self.samples, self.kernel_width or 25.0)
        model = require_model(context)
        rows = with_columns(cases, model.columns)
        train = with_columns(context.require_train(), model.columns)
        # Perturbations do not depend on the row, so one pool is scored and each row reads its own window of it.
        samples = self.samples or LIME_SAMPLES
        window = samples - 1  # the row itself is the first sample
        variables = variables_of(model, rows, train)
        sampler = (Binned if self.bins else Unbinned)(variables, train, _POOL_WINDOWS * window, context.rng)
        seeds = row_seeds(Schema.of(train).codes(rows), int(context.rng.integers(2**63)))
        starts = (seeds % np.uint64((_POOL_WINDOWS - 1) * window + 1)).astype(np.int64)
        needed = slice(starts.min(), starts.max() + window)
        outputs = np.zeros(_POOL_WINDOWS * window)
        drawn = {name: sampler.values[name][needed] for name in model.columns}
        outputs[needed] = outputs_on(model, pd.DataFrame(drawn, copy=False))

        width = self.kernel_width or 0.75 * np.sqrt(len(variables))
        case_outputs = model.output(rows)
        codes = sampler.codes(rows)
        size = _MOMENT_CELLS // (len(variables) + 2) ** 2 + 1
        weights = [
            self._regress(sampler.moments(outputs, codes[batch], case_outputs[batch], starts[batch], window, width))
            for batch in (slice(first, first + size) for first in range(0, len(rows), size))
        ]
        frame = weights_on_columns(np.concatenate(weights), variables, rows)
        method = f"LIME, {'quartile bins' if self.bins else 'unbinned'}, {samples:,} samples"
        return Attribution(frame, scale=model.scale(rows), method=method)

    def _regress(self, moments: np.ndarray) -> np.ndarray:
        # The row itself has weight 1, and is zero elsewhere.
        sums = moments[:, :-1, -1]
        total = moments[:, -1, -1] + 1
        centred = moments[:, :-1, :-1] - sums[:, :, None] * (sums / total[:, None])[:, None, :]
        # The sign turns the effect of differing from the row into that of matching it.
        gram = centred[:, :-1, :-1]
        target = -centred[:, :-1, -1]
        if self.features is not None:
            ranks = np.argsort(np.argsort(-np.abs(_ridge(gram, target, 0.01)), axis=1), axis=1)
            kept = ranks < self.features
            gram = gram * kept[:, :, None] * kept[:, None, :]
            target = target * kept
        return _ridge(gram, target, 1.0)


def _ridge(gram: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    return np.linalg.solve(gram + penalty * np.eye(target.shape[1]), target[..., None])[..., 0]
