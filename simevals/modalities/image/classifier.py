"""A network that answers a task's question: with its own outputs, with some of them merged, or with a new head."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.labels import Classes
from simevals.core.predictor import ModelScale
from simevals.kinds.images import PIXELS, Images
from simevals.modalities.image.preprocessing import OnPictures
from simevals.models.chance import check_model_order, check_order_confirmed
from simevals.models.embeddings import Pass, linear_head
from simevals.models.foreign import output_names
from simevals.models.network import Network
from simevals.models.outputs import Outputs, Stated
from simevals.pretrained.networks import best_device, network_digest

_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1.0)
_MOST_FOLDS = 5


@dataclass(frozen=True)
class ImageClassifier(Network):
    """Its module never changes, so each picture goes through it once, for scores, decisions and neighbours alike."""

    passes: dict[str, Pass] = field(default_factory=dict)  # by the picture's digest

    @classmethod
    def of_logits(cls, module: torch.nn.Module, shape: list[int], classes: Classes) -> Self:
        """`module` gives a logit for each of the classes in turn, or one for the second of two."""
        return cls(module.to(best_device()), shape, classes, Outputs("logit", tuple(range(len(classes))), classes))

    def raw(self, inputs: Any) -> np.ndarray:
        return self.one_pass(inputs).outputs if isinstance(inputs, pd.DataFrame) else super().raw(inputs)

    def one_pass(self, images: pd.DataFrame) -> Pass:
        digests = pd.Index([raster.digest for raster in images[PIXELS]])
        is_new = ~digests.duplicated() & ~digests.isin(self.passes.keys())
        if is_new.any():
            self.remember(images[is_new], super().one_pass(images[is_new]))
        rows = [self.passes[digest] for digest in digests]
        return Pass(np.stack([row.outputs for row in rows]), np.stack([row.embeddings for row in rows]))

    def remember(self, images: pd.DataFrame, done: Pass) -> None:
        for raster, outputs, embedding in zip(images[PIXELS], done.outputs, done.embeddings, strict=True):
            self.passes[raster.digest] = Pass(outputs, embedding)

    def content(self) -> Any:
        return self._digest and (self._digest, self.shape, self.classes, self.outputs)

    @cached_property
    def _digest(self) -> str | None:
        return network_digest(self.module)


class _Features(torch.nn.Module):
    """A backbone's answer as one row for each image, whatever its library wraps that in."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.training = False  # an exported program inside would refuse `eval`

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        answer = self.network(pixels)
        features = answer.get("logits", answer.get("pooler_output")) if isinstance(answer, Mapping) else answer
        features = getattr(features, "logits", features)
        if not isinstance(features, torch.Tensor):
            raise SimEvalsError(
                f"The network should return a tensor, or an object with `logits`; it gave {type(answer).__name__}."
            )
        return features.flatten(1) if features.ndim > 1 else features[:, None]


class _WithHead(_Features):
    def __init__(self, network: torch.nn.Module, head: torch.nn.Linear) -> None:
        super().__init__(network)
        self.head = head

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.head(super().forward(pixels))


class _Merged(_Features):
    """A logit for each class, from the probabilities of its outputs added up."""

    def __init__(self, network: torch.nn.Module, members: list[list[int]], scale: ModelScale) -> None:
        super().__init__(network)
        self.members = members
        self.scale = scale

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        raw = super().forward(pixels)
        logits = raw.clamp(min=torch.finfo(raw.dtype).tiny).log() if self.scale == "probability" else raw
        return torch.stack([logits[:, outputs].logsumexp(dim=1) for outputs in self.members], dim=1)


def count_outputs(module: OnPictures, picture: np.ndarray) -> int:
    return Network(_Features(module), list(picture.shape)).raw(picture[None] / np.float32(255)).shape[1]


def with_new_head(module: OnPictures, train: Images, labels: np.ndarray, classes: Classes) -> ImageClassifier:
    """Logistic regression in place of the module's last linear layer, in a copy of it. The rest stays fixed."""
    module = deepcopy(module)
    backbone = Network(_Features(module), train.shape)
    _remove_head(backbone, train.values.iloc[:1])
    features = backbone.raw(train.values)
    head = _fitted_head(features, labels)
    outputs = head(torch.tensor(features, dtype=torch.float32)).double().numpy()
    classifier = ImageClassifier.of_logits(_WithHead(module, head), train.shape, classes)
    classifier.remember(train.values, Pass(outputs, features.astype(np.float32)))
    return classifier


def _remove_head(backbone: Network, sample: pd.DataFrame) -> None:
    name = linear_head(backbone.module, lambda: backbone.raw(sample))
    if name is None:
        return
    head: Any = backbone.module.get_submodule(name)
    done = backbone.one_pass(sample)
    of_head = head(torch.tensor(done.embeddings).to(head.weight)).cpu().numpy()
    # A backbone's last linear layer may be part of a block, or of its pooling.
    if of_head.shape == done.outputs.shape and np.allclose(of_head, done.outputs, rtol=1e-3, atol=1e-4):
        backbone.module.set_submodule(name, torch.nn.Identity())


def _fitted_head(features: np.ndarray, labels: np.ndarray) -> torch.nn.Linear:
    """The penalty is chosen by cross-validation, so that the scores are not all but 0 or 1."""
    scaler = StandardScaler().fit(features)
    folds = min(_MOST_FOLDS, np.bincount(labels).min())
    search = GridSearchCV(
        LogisticRegression(max_iter=1000), {"C": _INVERSE_PENALTIES}, scoring="neg_log_loss", cv=folds
    )
    fit = search.fit(scaler.transform(features), labels).best_estimator_
    weights = fit.coef_ / scaler.scale_
    head: Any = torch.nn.utils.skip_init(torch.nn.Linear, weights.shape[1], len(weights))
    head.weight.data = torch.tensor(weights, dtype=torch.float32)
    head.bias.data = torch.tensor(fit.intercept_ - weights @ scaler.mean_, dtype=torch.float32)
    return head.requires_grad_(False)


def with_merged_outputs(
    module: OnPictures, cases: Images, classes: Classes, mapping: Mapping[Any, Any], scale: ModelScale | None
) -> ImageClassifier:
    """`mapping` gives each class's outputs, by position or by name. The other outputs are ignored."""
    codes = classes.codes(list(mapping))
    if sorted(codes) != list(range(len(classes))):
        raise SimEvalsError(
            f"`model_classes` should give the outputs of each of {listing(classes.names)}, and no more."
        )
    sample = next(cases.batches(1)).pixels
    whole = Network.of_images(module, sample, Stated(model_scale=scale))
    count = whole.raw(sample).shape[1]
    if whole.outputs.scale == "raw" or count < len(classes):
        raise SimEvalsError("To merge outputs, the network must score each of its classes. List its classes instead.")
    names = output_names(module.network, Stated()) or []
    given = list(mapping.values())
    members = [_positions(given[place], names, count) for place in np.argsort(codes)]
    every = [position for outputs in members for position in outputs]
    if not all(members) or len(set(every)) < len(every):
        raise SimEvalsError("`model_classes` should give each class at least one output, and no output twice.")
    return ImageClassifier.of_logits(_Merged(module, members, whole.outputs.scale), cases.shape, classes)


def _positions(outputs: Any, names: Sequence[Any], count: int) -> list[int]:
    return [
        _position(output, names, count) for output in (outputs if pd.api.types.is_list_like(outputs) else [outputs])
    ]


def _position(output: Any, names: Sequence[Any], count: int) -> int:
    if pd.api.types.is_integer(output) and 0 <= output < count:
        return int(output)
    # ImageNet's names are lists, such as "ant, emmet, pismire".
    matches = [place for place, name in enumerate(names) if output == name or output in str(name).split(", ")]
    if len(matches) == 1:
        return matches[0]
    hint = f"It could be any of {matches}." if matches else suggestion(output, names) if names else ""
    raise SimEvalsError(
        f"`model_classes` names the output {output!r}, which is not one of the network's. Give a position from 0 to "
        f"{count - 1}. {hint}".strip()
    )


def with_own_outputs(
    module: OnPictures, cases: Images, labels: np.ndarray, groups: np.ndarray, stated: Stated, usual_order: list[str]
) -> ImageClassifier:
    """Outputs that nothing names are taken to be in the data's `usual_order`, if the cases' labels bear that out."""
    assert stated.classes is not None
    names = output_names(module.network, stated)
    if stated.model_classes is None and names is None:
        _refuse_other_classes(module.network, stated.classes)
    order = stated.model_classes or names or usual_order
    network = Network.of_images(module, next(cases.batches(2)).pixels, replace(stated, model_classes=order))
    if network.outputs.scale == "raw":
        raise SimEvalsError('The network should score classes, so `model_scale` cannot be "raw".')
    classifier = ImageClassifier(module, network.shape, network.classes, network.outputs)
    if stated.model_classes is None:
        evidence = classifier.predict_proba(cases.values), labels, groups
        check_model_order(*evidence, classifier.outputs)
        if names is None:
            check_order_confirmed(*evidence, classifier.outputs, stated.classes)
    return classifier


def _refuse_other_classes(network: torch.nn.Module, classes: Classes) -> None:
    names = output_names(network, Stated()) or []
    are_placeholders = all(str(name).removeprefix("LABEL_").isdigit() for name in names)
    if not are_placeholders and not all(name.isdigit() for name in classes.names):
        raise SimEvalsError(
            f"The network predicts {listing(names)}, and the images are labelled {listing(classes.names)}. If those "
            "are the same classes, list the labels in the order of its outputs with `model_classes`."
        )
