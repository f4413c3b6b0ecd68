"""A pretrained network that looks at each picture once, on behalf of the agents of every arm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np
import torch
from PIL import Image
from sklearn.decomposition import PCA

from simevals.cache.entries import Cache, Entry
from simevals.cache.environment import library_versions
from simevals.cache.keys import Keys
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.panel import Panel
from simevals.data.rasters import Raster, as_floats
from simevals.kinds.images import FEATURES, GRID_EYES, PIXELS, Images, PixelMaps
from simevals.modalities.image.loading import load_backbone
from simevals.modalities.image.preprocessing import Preprocessing
from simevals.pretrained.networks import best_device, network_digest

_SELF_SUPERVISED, _CONVOLUTIONAL = "facebook/dinov2-small", "microsoft/resnet-50"
_OFFLINE = f'Check the connection, or set `eyes` to a folder that holds it, or to "{GRID_EYES}", which sees far less.'
_COMPONENTS = 32
_FITTED_ON = 256  # pictures
_CELLS_FITTED_ON = 8192
_AT_ONCE_ON_CPU, _AT_ONCE_ON_GPU = 4, 64


def default_eyes(explained: torch.nn.Module | None) -> str:
    """DINOv2 never learned from labels, and has a fine grid. It is not used to judge one of its own family."""
    if explained is None:
        return _SELF_SUPERVISED
    described = [type(layer).__name__ for layer in explained.modules()]
    described += [str(getattr(layer, "pretrained_cfg", "")) for layer in explained.modules()]
    return _CONVOLUTIONAL if any("dino" in words.casefold() for words in described) else _SELF_SUPERVISED


class Eyes:
    """A Transformers backbone, by its name or folder. No label plays a part in what it reports."""

    def __init__(self, name: str, cache: Cache) -> None:
        loaded = load_backbone(name, _OFFLINE)
        assert loaded.transform is not None
        preprocessing = Preprocessing.of(loaded.transform)
        self._side = preprocessing.picture(Image.new("RGB", (256, 256))).shape[-1]
        self._config: Any = loaded.network.config
        self._module = preprocessing.before(loaded.network).to(best_device())
        self._name = name
        self._cache = cache
        with blaming(f"The network {name}", "`eyes` should name a convolutional network or a vision transformer."):
            blank = np.zeros((1, 3, self._side, self._side), np.uint8)
            self._module.speed_up(blank)
            self._look(blank)
        self._identity = network_digest(self._module)

    def seen(self, panels: Sequence[Panel]) -> list[Panel]:
        """The panels, with features on any that show images. The first is the cases, whose variety sets the axes."""
        rasters = [_pictures_in(panel) for panel in panels]
        features = self._features(rasters[0], [raster for shown in rasters for raster in shown])
        pairs = zip(panels, rasters, strict=True)
        return [_with_features(panel, [features[raster] for raster in shown]) for panel, shown in pairs]

    def _features(self, cases: list[Raster], every: list[Raster]) -> dict[Raster, Raster]:
        """Principal components: a row for the whole picture, and then one for each cell of a square grid."""
        cases = list(dict.fromkeys(cases))
        sample = dict(self._raw_features(cases[:: -(-len(cases) // _FITTED_ON)]))
        fitted_on = np.stack(list(sample.values()))
        cells = fitted_on[:, 1:].reshape(-1, fitted_on.shape[-1])
        chosen = np.random.default_rng(0).permutation(len(cells))[:_CELLS_FITTED_ON]
        of_whole, of_cells = _Axes(fitted_on[:, 0]), _Axes(cells[chosen])

        def reduced(raw: np.ndarray) -> Raster:
            return Raster(np.vstack([of_whole(raw[:1]), of_cells(raw[1:])]).astype(np.float16))

        others = [raster for raster in dict.fromkeys(every) if raster not in sample]
        features = {raster: reduced(raw) for raster, raw in sample.items()}
        return features | {raster: reduced(raw) for raster, raw in self._raw_features(others)}

    def _raw_features(self, rasters: list[Raster]) -> Iterator[tuple[Raster, np.ndarray]]:
        size = _AT_ONCE_ON_CPU if best_device().type == "cpu" else _AT_ONCE_ON_GPU
        for start in range(0, len(rasters), size):
            batch = rasters[start : start + size]
            pictures = np.stack([self._resized(raster) for raster in batch])
            keys = [self._identity and Keys().of(self._identity, library_versions(), each) for each in pictures]
            entries = [self._cache.get("embeddings", key) for key in keys]
            missing = [place for place, entry in enumerate(entries) if entry is None]
            for place, raw in zip(missing, self._look(pictures[missing]) if missing else (), strict=True):
                entries[place] = Entry({"features": raw})
                self._cache.put("embeddings", keys[place], entries[place])
            yield from (
                (raster, entry.arrays["features"]) for raster, entry in zip(batch, entries, strict=True) if entry
            )

    def _resized(self, raster: Raster) -> np.ndarray:
        """All of the picture, uncropped, so that the grid's cells line up with any map of it."""
        channels = np.rint(as_floats(raster.array).clip(0, 1) * 255).astype(np.uint8)
        colour = channels[:3] if len(channels) >= 3 else channels[[0, 0, 0]]
        picture = Image.fromarray(np.moveaxis(colour, 0, -1)).resize((self._side, self._side), Image.Resampling.BICUBIC)
        return np.moveaxis(np.asarray(picture), -1, 0)

    def _look(self, pictures: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            hidden = self._module(torch.tensor(as_floats(pictures), device=best_device())).last_hidden_state
        if hidden.ndim == 4:
            cells = hidden.flatten(2).transpose(1, 2)
        else:  # any tokens before the patches stand for the whole picture
            cells = hidden[:, -((self._side // self._config.patch_size) ** 2) :]
        if isqrt(cells.shape[1]) ** 2 != cells.shape[1]:
            raise SimEvalsError(f"{self._name} does not see a picture as a square grid. Choose other `eyes`.")
        has_summary = hidden.ndim == 3 and hidden.shape[1] > cells.shape[1]
        whole = hidden[:, :1] if has_summary else cells.mean(dim=1, keepdim=True)
        return torch.cat([whole, cells], dim=1).clamp(-6e4, 6e4).half().cpu().numpy()


def _pictures_in(panel: Panel) -> list[Raster]:
    """A map is no picture: it is read through the features of the one that it lies on."""
    shown = panel.innermost
    return shown.values[PIXELS].tolist() if isinstance(shown, Images) and not isinstance(shown, PixelMaps) else []


def _with_features(panel: Panel, features: list[Raster]) -> Panel:
    if not features:
        return panel
    images = panel.innermost
    return panel.with_innermost(replace(images, values=images.values.assign(**{FEATURES: features})))


class _Axes:
    """The leading principal components, in units of the first one's spread. Any that the rows lack stay at zero."""

    def __init__(self, rows: np.ndarray) -> None:
        rows = rows.astype(np.float32)
        self._centre = rows.mean(axis=0)
        self._axes = np.zeros((rows.shape[1], _COMPONENTS), np.float32)
        if np.ptp(rows, axis=0).any():
            count = min(_COMPONENTS, len(rows) - 1, rows.shape[1])
            fit = PCA(count, svd_solver="randomized", random_state=0).fit(rows)
            self._axes[:, :count] = fit.components_.T / np.sqrt(fit.explained_variance_[0])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows.astype(np.float32) - self._centre) @ self._axes
