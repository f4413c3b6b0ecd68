"""Time the explainers of a text classifier beside shap, lime and Captum, on one transformer.

For SHAP and LIME, every subset of each text's words is scored once, which gives the exact answers. Each method is then
given the fewest samples with which its error is at most 10%, over several seeds, and is timed with that many. The
packages get the model in padded batches. All texts are synthetic. `--model random` needs no network.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import shap
import torch
import transformers
from captum.attr import LayerGradientXActivation, LayerIntegratedGradients
from lime.lime_text import LimeTextExplainer
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

import simevals
from simevals.data.segments import terms
from simevals.kinds import Documents
from simevals.modalities import Classifier
from simevals.modalities.text.transformer import Transformer
from simevals.models.outputs import Stated
from simevals_explainers.texts.subwords import word_marks
from simevals_tasks.texts.reviews import simulate_reviews

Predict = Callable[[Sequence[str]], np.ndarray]
Method = Callable[[Any, str, int, int], np.ndarray]  # a model, a text, samples and a seed; a weight for each word

# No word repeats within a text, and each starts with a whole sentence of twelve.
TEXTS = [
    "The lobby looks grand but our bed felt hard and smelled stale so we left early on Sunday without breakfast",
    "Nothing about this place is special yet I slept well every night despite some noise from lifts near my door",
    "Friendly staff could not make up for such a dirty cramped bathroom where one tap dripped until late each morning",
]
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ERROR = 0.10
SEEDS = range(5)
LADDER = [round(64 * 2 ** (step / 3)) for step in range(25)]
STEPS = 32


@dataclass(frozen=True)
class Bench:
    module: Any
    tokenizer: Any
    batch: int  # of the packages

    def ours(self) -> Classifier:
        return Classifier.of(Transformer(self.module, self.tokenizer), Stated(), Documents.single(["a"]).values)

    def encoded(self, texts: Sequence[str], **options: Any) -> Any:
        return self.tokenizer(list(texts), padding=True, return_tensors="pt", **options).to(self.module.device)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        with torch.inference_mode():
            batches = (self.encoded(texts[start : start + self.batch]) for start in range(0, len(texts), self.batch))
            return torch.cat([self.module(**inputs).logits for inputs in batches]).double().softmax(1).cpu().numpy()

    def log_odds(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        logits = self.module(input_ids=ids, attention_mask=mask).logits
        return logits[:, 1] - logits[:, 0]

    def timed(self, work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
        """CPU time on one thread; on a GPU, the clock's. Every result is copied back, which waits for the GPU."""
        on_cpu = self.module.device.type == "cpu"
        clock = time.process_time if on_cpu else time.perf_counter
        seconds = []
        for _ in range(repeats if on_cpu else 5):
            started = clock()
            result = work()
            seconds.append(clock() - started)
        return min(seconds), result


def random_model(texts: Sequence[str]) -> tuple[Any, Any]:
    """Of DistilBERT's size, with a token for each word."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ".", ",", *sorted({term for text in texts for term in terms(text)})]
    words = Tokenizer(models.WordLevel({token: place for place, token in enumerate(tokens)}, "[UNK]"))
    words.normalizer = normalizers.Lowercase()
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="[PAD]", cls_token="[CLS]", model_input_names=["input_ids", "attention_mask"]
    )
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(vocab_size=len(tokens))
    return transformers.DistilBertForSequenceClassification(config), tokenizer


def explained(name: str, model: Classifier, texts: Sequence[str], seed: int = 0, **options: int) -> list[np.ndarray]:
    context = simevals.Context(model, None, None, np.random.default_rng(seed))
    highlight = simevals.get_explainer(name, **options).instance(Documents.single(texts), context)
    return [np.array([weight for *_, weight in marks]) for _, marks in highlight.marked()]


def ours(name: str, model: Classifier | Predict, text: str, samples: int, seed: int) -> np.ndarray:
    if not isinstance(model, Classifier):
        model = Classifier.of(model, Stated(), Documents.single([text]).values)
    return explained(name, model, [text], seed, samples=samples)[0]


def on_masks(predict: Predict, text: str) -> Callable[[np.ndarray], np.ndarray]:
    return lambda masks: predict([" ".join(np.compress(mask > 0, text.split())) for mask in masks])[:, 1]


def kernel_shap(predict: Predict, text: str, samples: int, seed: int) -> np.ndarray:
    count = len(text.split())
    np.random.seed(seed)
    explainer = shap.KernelExplainer(on_masks(predict, text), np.zeros((1, count)))
    return explainer.shap_values(np.ones(count), nsamples=samples, l1_reg=False, silent=True)


def permutation_shap(predict: Predict, text: str, samples: int, seed: int) -> np.ndarray:
    count = len(text.split())
    explainer = shap.PermutationExplainer(on_masks(predict, text), np.zeros((1, count)), seed=seed)
    return explainer(np.ones((1, count)), max_evals=samples, silent=True).values[0]


def lime_package(predict: Predict, text: str, samples: int, seed: int) -> np.ndarray:
    explainer = LimeTextExplainer(feature_selection="none", random_state=seed)
    weights = dict(explainer.explain_instance(text, predict, num_samples=samples).as_list())
    return np.array([weights[word] for word in text.split()])


def looked_up(model: Classifier, text: str) -> Predict:
    """The model's output on any subset of the text's words, from a table."""
    words = text.split()
    bits = {word: 1 << place for place, word in enumerate(words)}
    subsets = [" ".join(word for word in words if bits[word] & subset) for subset in range(2 ** len(words))]
    table = model.scores([], subsets)

    def predict(texts: Sequence[str]) -> np.ndarray:
        outputs = table[[sum(bits[word] for word in shortened.split()) for shortened in texts]]
        return np.column_stack([1 - outputs, outputs])

    return predict


def relative_error(found: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def enough_samples(method: Method, table: Predict, text: str, exact: np.ndarray) -> tuple[int, float]:
    """And the root mean square error with that many."""
    for samples in LADDER:
        errors = [relative_error(method(table, text, samples, seed), exact) for seed in SEEDS]
        error = float(np.sqrt(np.mean(np.square(errors))))
        if error <= ERROR:
            break
    return samples, error


def compare_samplers(bench: Bench, texts: Sequence[str]) -> None:
    model = bench.ours()
    tables = {text: looked_up(model, text) for text in texts}
    peers = {
        "shap": {"shap, Kernel": kernel_shap, "shap, Permutation": permutation_shap},
        "lime": {"lime": lime_package},
    }

    def cost(name: str, method: Method, real_model: Any) -> tuple[float, str]:
        seconds, needs = 0.0, []
        for text, table in tables.items():
            exact = ours(name, table, text, 2 ** len(text.split()), 0)
            needs.append(enough_samples(method, table, text, exact))
            seconds += bench.timed(partial(method, real_model, text, needs[-1][0], 0))[0]
        samples, error = np.mean(needs, axis=0)
        return seconds / len(texts), f"{samples:,.0f} samples, error {error:.1%}"

    for name, methods in peers.items():
        seconds, ours_needs = cost(name, partial(ours, name), model)
        for peer, method in methods.items():
            peer_seconds, peer_needs = cost(name, method, bench.predict)
            show(name, seconds, peer, peer_seconds, f"{ours_needs}; theirs {peer_needs}")


def summed_by_word(bench: Bench, texts: Sequence[str], of_tokens: torch.Tensor) -> list[np.ndarray]:
    offsets = bench.encoded(texts, return_offsets_mapping=True)["offset_mapping"].cpu().numpy()
    is_word = offsets[..., 1] > 0
    rows = zip(texts, offsets, of_tokens.detach().cpu().numpy(), is_word, strict=True)
    return [
        np.array([weight for *_, weight in word_marks(text, spans[kept], weights[kept])])
        for text, spans, weights, kept in rows
    ]


def captum_gradient(bench: Bench, texts: Sequence[str]) -> torch.Tensor:
    inputs = bench.encoded(texts)
    method = LayerGradientXActivation(bench.log_odds, bench.module.get_input_embeddings())
    return method.attribute(inputs["input_ids"], additional_forward_args=(inputs["attention_mask"],)).sum(dim=2).cpu()


def captum_integrated(bench: Bench, texts: Sequence[str]) -> torch.Tensor:
    inputs = bench.encoded(texts, return_special_tokens_mask=True)
    ids = inputs["input_ids"]
    blanks = ids.masked_fill(inputs["special_tokens_mask"] == 0, bench.tokenizer.pad_token_id)
    method = LayerIntegratedGradients(bench.log_odds, bench.module.get_input_embeddings())
    weights = method.attribute(
        ids, blanks, additional_forward_args=(inputs["attention_mask"],), n_steps=STEPS, internal_batch_size=bench.batch
    )
    return weights.sum(dim=2).cpu()


def plain_attention(bench: Bench, texts: Sequence[str]) -> torch.Tensor:
    bench.module.set_attn_implementation("eager")
    with torch.inference_mode():
        layers = bench.module(**bench.encoded(texts), output_attentions=True).attentions
    bench.module.set_attn_implementation("sdpa")
    return layers[-1].mean(dim=1)[:, 0].cpu()


def compare_networks(bench: Bench, reviews: Sequence[str]) -> None:
    model = bench.ours()
    for name, peer, method, texts in (
        ("gradient", "Captum", captum_gradient, reviews),
        ("integrated-gradients", "Captum", captum_integrated, reviews[: len(reviews) // 16]),
        ("attention", "Transformers", plain_attention, reviews),
    ):
        seconds, found = bench.timed(partial(explained, name, model, texts), 2)
        peer_seconds, of_tokens = bench.timed(partial(method, bench, texts), 2)
        gap = max(map(relative_error, found, summed_by_word(bench, texts, of_tokens)))
        show(name, seconds / len(texts), peer, peer_seconds / len(texts), f"{len(texts)} texts, largest gap {gap:.0e}")


def show(name: str, seconds: float, peer: str, peer_seconds: float, agreement: str) -> None:
    cells = [f"`{name}`", f"{1000 * seconds:,.1f}", peer, f"{1000 * peer_seconds:,.1f}"]
    print("|", " | ".join([*cells, f"{peer_seconds / seconds:.1f}x", agreement]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SST2, help='A name or folder, or "random" for untrained weights.')
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--words", type=int, default=12, choices=range(8, 21), help="Each one more doubles the table.")
    parser.add_argument("--only", choices=["samplers", "networks"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    on_cpu = arguments.device == "cpu"
    if on_cpu:
        torch.set_num_threads(1)
    batch = 32 if on_cpu else 256
    reviews = simulate_reviews(batch, np.random.default_rng(0))["review"].tolist()
    if arguments.model == "random":
        module, tokenizer = random_model([*TEXTS, *reviews])
    else:
        module = transformers.AutoModelForSequenceClassification.from_pretrained(arguments.model)
        tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    bench = Bench(module.eval().to(arguments.device), tokenizer, batch)
    print("| Explainer | ms a text | Peer | Its ms | Ratio | Agreement |\n" + "|---" * 6 + "|")
    if arguments.only != "samplers":
        compare_networks(bench, reviews)
    if arguments.only != "networks":
        compare_samplers(bench, [" ".join(text.split()[: arguments.words]) for text in TEXTS])
