from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.cache import Keys
from simevals.core import Classes, Episode, SimEvalsError, Source, Task
from simevals.kinds import Images
from simevals.models import Network
from simevals_tasks.episodes import Band, CaseCount, Episodes, either_twin, one_case
from simevals_tasks.image_shortcut.networks import train_network
from simevals_tasks.image_shortcut.pictures import MIN_PER_CLASS, digits, read_images

_HELD_OUT = MIN_PER_CLASS // 2  # images of each class
_TRAINED_ON = 200
_ANSWERS = Classes(("the other class", "the class shown"))


def image_shortcut(
    *,
    cases: CaseCount = 300,
    size: Annotated[int, Field(ge=1, le=_HELD_OUT)] = 4,
    band: Band = (0.05, 0.15),
    data: Any = None,
    image: str | None = None,
    label: str | None = None,
    side: Annotated[int, Field(ge=8, le=64)] = 16,
) -> Task:
    """Tell whether a network relies on a tag planted in the corner, and not on the picture."""
    if data is None and (image or label):
        raise SimEvalsError("`image` and `label` name columns of your own set. Give the set with `data` (--data).")
    pictures = digits() if data is None else read_images(data, image, label, side)
    return Task(
        name="image-shortcut",
        question="Does this network rely on the tag in the corner?",
        cases=_Shortcuts(pictures.pixels, pictures.labels, pictures.notes, size, band, count=cases),
        model="a small convolutional network",
        shows="images",
    )


@dataclass(frozen=True)
class _Shortcuts(Episodes):
    _pixels: np.ndarray
    _labels: np.ndarray
    _notes: list[str]
    size: int
    band: Band

    classes = Classes(("ignores the tag", "relies on the tag"))

    def source(self, recipes: list[Callable[[], Episode]]) -> Source:
        note = (
            f"The tag is synthetic. A network relies on it if it moves the score by at least {self.band[1]:g} on "
            f"average, and ignores it if by at most {self.band[0]:g}. Networks in between are left out."
        )
        fingerprint = Keys().of(self._pixels, self._labels) or ""
        return replace(super().source(recipes), notes=[note, *self._notes], fingerprint=fingerprint)

    def episode(self, rng: np.random.Generator) -> Episode:
        return either_twin(lambda: self._twins(rng), self.band, rng)

    def _twins(self, rng: np.random.Generator) -> Callable[[bool], tuple[Episode, float]]:
        """Two classes to tell apart. The tag is on half the training images: one class's, or a random half."""
        pair = rng.choice(np.unique(self._labels), 2, replace=False)
        corner = int(rng.integers(4))
        members = [rng.permutation(np.flatnonzero(self._labels == name))[: _HELD_OUT + _TRAINED_ON] for name in pair]
        held_out, train = (
            self._pixels[np.concatenate([indices[part] for indices in members])] / np.float32(255)
            for part in (slice(_HELD_OUT), slice(_HELD_OUT, None))
        )
        labels = np.repeat([0, 1], [len(indices) - _HELD_OUT for indices in members])
        tagged = _tagged(held_out, corner)

        def make(relies: bool) -> tuple[Episode, float]:
            has_tag = (labels if relies else rng.permutation(labels)).astype(bool)[:, None, None, None]
            module = train_network(np.where(has_tag, _tagged(train, corner), train), labels, rng)
            network = Network(module, list(train.shape[1:]), _ANSWERS)
            reliance = float(np.abs(network.output(tagged) - network.output(held_out)).mean())
            # Tag and picture agree in the images shown, as they would in a test set with the same flaw.
            episode = Episode(
                cases=one_case(), labels=self.classes.values[relies], examples=Images.of(tagged[-self.size :]),
                model=network, details=pd.DataFrame({"truth": [reliance]}),
            )  # fmt: skip
            return episode, reliance

        return make


def _tagged(pixels: np.ndarray, corner: int) -> np.ndarray:
    """A white square, a quarter of the side across."""
    tagged = pixels.copy()
    side = pixels.shape[-1] // 4
    rows, columns = (slice(-side, None) if far else slice(side) for far in divmod(corner, 2))
    tagged[..., rows, columns] = 1
    return tagged
