"""A study's limits on what is shown."""

from collections.abc import Hashable, Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

Digits = Annotated[int, Field(ge=1, le=15)]
TopK = PositiveInt | Literal["all"]
Hidden = list[str] | Literal["all"]


class View(BaseModel):
    """Limits on what is shown.

    Args:
        top_k: How many weights or marks to show, or "all".
        digits: Significant digits.
        sign_only: Show only each weight's sign.
        hidden: Columns to take off the screen, or "all".

    >>> weights = simevals.Attribution(pd.DataFrame({"age": [0.5], "debt": [-2.345]}))
    >>> weights.limited(simevals.View(top_k=1, digits=2)).draw(0)
    [('debt', '-2.3')]
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    top_k: TopK = 6
    digits: Digits = 3
    sign_only: bool = False
    hidden: Hidden = []

    def hidden_among(self, columns: Iterable[Hashable]) -> list[Hashable]:
        return [column for column in columns if self.hidden == "all" or str(column) in self.hidden]
