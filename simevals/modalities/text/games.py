"""A text model's output when only some units of a document are kept."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simevals.data.segments import Span


class Game(ABC):
    is_cheap: ClassVar[bool] = False  # a coalition costs a few multiplications, and no call of the model

    @abstractmethod
    def worth(self, kept: np.ndarray) -> np.ndarray:
        """The output for each row of zeros and ones."""

    def along(self, orders: np.ndarray) -> np.ndarray:
        """The output as the units of each order are added one by one, starting from none."""
        ranks = np.argsort(orders, axis=1)
        count = orders.shape[1]
        return self.worth((ranks[:, None] < np.arange(count + 1)[:, None]).reshape(-1, count)).reshape(len(orders), -1)


@dataclass(frozen=True)
class CosineGame(Game):
    """The cosine between a query and a sum of unit vectors, which needs only their inner products."""

    with_query: np.ndarray
    with_each_other: np.ndarray  # a matrix, or its diagonal if the units are orthogonal

    def worth(self, kept: np.ndarray) -> np.ndarray:
        kept = np.asarray(kept, dtype=float)
        products = kept @ self.with_each_other
        return _cosine(kept @ self.with_query, products if products.ndim == 1 else (products * kept).sum(axis=1))

    def along(self, orders: np.ndarray) -> np.ndarray:
        if self.with_each_other.ndim == 1:
            growth = self.with_each_other[orders]
        else:
            ordered = self.with_each_other[orders[:, :, None], orders[:, None, :]]
            growth = 2 * np.tril(ordered).sum(axis=2) - np.diagonal(ordered, axis1=1, axis2=2)
        coalition_values = np.zeros((len(orders), orders.shape[1] + 1))
        coalition_values[:, 1:] = _cosine(self.with_query[orders].cumsum(axis=1), growth.cumsum(axis=1))
        return coalition_values


def _cosine(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    return products / np.sqrt(np.maximum(squared_lengths, 1e-24))


@dataclass(frozen=True)
class DeletionGame(Game):
    """Any model, asked about the text with the other units cut out."""

    output: Callable[[list[str]], np.ndarray]
    text: str
    units: Sequence[Sequence[Span]]

    def worth(self, kept: np.ndarray) -> np.ndarray:
        spans = sorted((span, unit) for unit, places in enumerate(self.units) for span in places)
        edges = [0, *(edge for span, _ in spans for edge in span), len(self.text)]
        pieces = np.array([self.text[start:end] for start, end in itertools.pairwise(edges)], dtype=object)
        distinct, positions = np.unique(np.asarray(kept, dtype=bool), axis=0, return_inverse=True)
        shown = np.ones((len(distinct), len(pieces)), dtype=bool)
        shown[:, 1::2] = distinct[:, [unit for _, unit in spans]]
        return self.output(["".join(pieces[mask]) for mask in shown])[positions.ravel()]
