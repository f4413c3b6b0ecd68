from os import PathLike
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from simevals.core import Ask, Classes, ModelScale, SimEvalsError, Task
from simevals.kinds import GRID_EYES
from simevals.modalities import PreparedNetwork, asking, default_eyes, load_network
from simevals_tasks.image_classification.dividing import groups_of
from simevals_tasks.image_classification.generator import Classification
from simevals_tasks.image_classification.models import FittedOptions, built_in, sampled, users_network
from simevals_tasks.image_classification.synthetic import rings_and_frames
from simevals_tasks.images.sets import read_image_set

_SYNTHETIC_CASES, _MOST_CASES = 600, 2000


def image_classification(
    *,
    data: Any = None,
    image: str | None = None,
    label: str | None = None,
    group: Any = None,
    positive: Any = None,
    model: Any = None,
    preprocess: Any = None,
    side: Annotated[int, Field(ge=8, le=1024)] | None = None,
    new_head: bool | None = None,
    trained_on: Any = None,
    model_classes: Any = None,
    model_scale: ModelScale | None = None,
    allow_pickle: bool = False,
    train_share: Annotated[float, Field(ge=0, lt=1)] | None = None,
    cases: Annotated[int, Field(ge=20, le=100_000)] | None = None,
    eyes: Any = None,
    ask: Ask = "outcome",
) -> Task:
    """Decide what an image shows, with a classifier's score and its explanation."""
    if data is None and any(option is not None for option in (image, label, group, model)):
        raise SimEvalsError("`image`, `label`, `group` and `model` are for your own images. Give `data` (--data).")
    synthetic_count = 2 * (cases or _SYNTHETIC_CASES)
    images = rings_and_frames(synthetic_count) if data is None else read_image_set(data, image, label)
    classes = Classes.of(pd.Series(images.labels).dropna(), positive)
    groups = groups_of(images, group)
    fitted = FittedOptions(trained_on, model_classes, model_scale)
    if model is None:
        idle = [name for name, value in {"preprocess": preprocess, "new_head": new_head}.items() if value is not None]
        recipe = built_in(images, side, [*idle, *fitted.given()])
    else:
        network = PreparedNetwork.of(load_network(model, allow_pickle), preprocess, side, sampled(images)[0])
        recipe = users_network(network, classes, images.class_order, new_head, fitted)
    if eyes is not None and isinstance(model, str | PathLike) and str(eyes) == str(model):
        raise SimEvalsError("`eyes` should be another network than the one explained. Leave it out, or name another.")
    if eyes is None:
        eyes = GRID_EYES if data is None else default_eyes(recipe.module)
    origin = str(data) if isinstance(data, str | PathLike) else type(data).__name__
    task = Task(
        name="image-classification",
        question="Is the figure a ring or a square frame?" if data is None else "Which class is this image in?",
        cases=Classification(
            images, classes, groups, recipe, None if data is None else origin, trained_on, train_share,
            cases or _MOST_CASES, ask,
        ),
        model=recipe.description,
        shows="images",
        eyes=eyes,
        synthetic=data is None,
    )  # fmt: skip
    return asking(task, ask)
