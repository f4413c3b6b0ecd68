"""A text classifier from whatever names or holds it. No code from a model's repository is ever run."""

import os
from os import PathLike
from typing import Any

from simevals.core.errors import SimEvalsError, blaming, import_extra, listing
from simevals.core.stopwatch import start_up
from simevals.models.files import load_model
from simevals.models.fitting import BUILT_IN_MODELS, needs_fitting
from simevals.models.foreign import is_text_pipeline, library_of

BUILT_IN = "tfidf"
_CHOICES = (
    f"A model of texts is \"{BUILT_IN}\", a Transformers model's name or folder, a scikit-learn pipeline's file, or "
    "a function as `file.py:name`."
)


def load_text_model(given: Any, allow_pickle: bool = False) -> Any:
    """The built-in model's name is returned as it is, and so is an estimator or a function."""
    is_folder = isinstance(given, str | PathLike) and os.path.isdir(os.path.expanduser(given))
    if is_folder and given != BUILT_IN:
        return _pretrained(os.path.expanduser(given))
    model = load_model(given, allow_pickle)
    if is_text_pipeline(model):
        return _from_pipeline(model)
    if library_of(model) == "transformers":
        raise SimEvalsError(
            "A Transformers model needs its tokenizer. Give its name, its folder, or "
            '`transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)`.'
        )
    if not isinstance(model, str) or model == BUILT_IN:
        return model
    if model in BUILT_IN_MODELS:
        raise SimEvalsError(f"The model {model!r} is for tables. {_CHOICES}")
    return _pretrained(model)


def load_fitted_text_model(given: Any) -> Any:
    model = load_text_model(given)
    if isinstance(model, str) or needs_fitting(model):
        raise SimEvalsError("The model of these texts is not fitted. Fit it first.")
    return model


@start_up()
def _pretrained(name: str) -> Any:
    transformers = import_extra("transformers", "text", f"The model {name}")
    import torch

    from simevals.modalities.text.transformer import Transformer
    from simevals.pretrained.networks import best_device, quiet_transformers

    fix = f"Code in a model's repository is never run. {_CHOICES}"
    with blaming(f"Loading the model {name}", fix), quiet_transformers():
        module, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if report["missing_keys"]:
        raise SimEvalsError(
            f"{name} is not a trained classifier: it has no weights for {listing(sorted(report['missing_keys']), 4)}, "
            "so its outputs would be random. Give a model that was fine-tuned for text classification."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise SimEvalsError(f"{name} holds no tokenizer. Save that beside the model with `tokenizer.save_pretrained`.")
    return Transformer(module.to(best_device()), tokenizer)


def _from_pipeline(pipeline: Any) -> Any:
    """Its model stays on its device."""
    from simevals.modalities.text.transformer import Transformer

    if type(pipeline).__name__ != "TextClassificationPipeline":
        raise SimEvalsError(
            f"A {type(pipeline).__name__} is not a text-classification pipeline. Give a function that takes a list "
            "of texts and returns their probabilities."
        )
    squashing = getattr(pipeline._postprocess_params.get("function_to_apply"), "value", None)
    if squashing == "sigmoid" and pipeline.model.config.num_labels > 1:
        raise SimEvalsError("The pipeline scores each label apart. Give a function that returns one label's score.")
    return Transformer(pipeline.model, pipeline.tokenizer, pipeline._preprocess_params.get("max_length"))
