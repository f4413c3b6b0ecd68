"""What a task knows about its columns, beyond their values."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

# For each effect: its causes, or a function of the rows that gives its expected value.
Causes = Mapping[Any, Sequence[Any] | Callable[[pd.DataFrame], Any]]
Foil = Literal["everyone", "positive", "negative", "median", "zero"] | dict[Any, Any]


@dataclass(frozen=True, kw_only=True)
class Domain:
    """What a task knows about its columns. Explainers take these as their defaults.

    Args:
        protected, immutable: Columns that no counterfactual changes. Plots may be split by the protected ones.
        causal: Which columns cause which; see docs/explainers.md.
        foil: What a case is contrasted with.
        threshold: The output above which the model is taken to say "positive".
        shown: The only columns that explanations show; by default, all.

    >>> simevals.Domain(protected=["sex"], immutable=["age"]).protected
    ['sex']
    """

    protected: Sequence[Hashable] = ()
    immutable: Sequence[Hashable] = ()
    causal: Causes | None = None
    foil: Foil | None = None
    threshold: float | None = None  # the output above which the model is taken to say "positive"
    shown: Sequence[Hashable] = ()
