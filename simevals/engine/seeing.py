"""Giving agents their eyes, where the cases are images."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

from simevals.core.errors import SimEvalsError
from simevals.core.task import Task
from simevals.engine.arms import Material
from simevals.engine.workers import Workers
from simevals.kinds.images import GRID_EYES, Images

if TYPE_CHECKING:
    from simevals.modalities.image.eyes import Eyes

_MOST_GRID_SIDE = 64  # pixels; a grid blurs any larger picture beyond recognition


def open_eyes(task: Task, workers: Workers) -> "Eyes | None":
    """Before the long work, so that a failed download stops the study at once."""
    if task.eyes is None or task.eyes == GRID_EYES:
        return None
    if not isinstance(task.eyes, str | PathLike):
        raise SimEvalsError(f'`eyes` should be a Transformers model\'s name or folder, or "{GRID_EYES}".')
    if task.shows not in (None, "images"):
        raise _not_images()
    from simevals.modalities.image.eyes import Eyes  # it imports PyTorch

    workers.report("Loading the agents' eyes", 0, 0)
    return Eyes(str(task.eyes), workers.cache)


def seen(material: Material, eyes: "Eyes", workers: Workers) -> Material:
    if not isinstance(material.data, Images):
        raise _not_images()
    workers.report("Looking at the images", 0, 0)
    data, *explanations = eyes.seen([material.data, *material.explanations.values()])
    return replace(material, data=data, explanations=dict(zip(material.explanations, explanations, strict=True)))


def notes_on_eyes(task: Task, material: Material) -> list[str]:
    data = material.data
    if not isinstance(data, Images) or task.eyes not in (None, GRID_EYES) or max(data.shape[1:]) <= _MOST_GRID_SIDE:
        return []
    return [
        "Agents saw each image and map only as an 8 by 8 grid of averages, so a null here says little. "
        'Give them `eyes`, such as "facebook/dinov2-small".'
    ]


def _not_images() -> SimEvalsError:
    return SimEvalsError("`eyes` is for tasks whose cases are single images. Leave it out.")
