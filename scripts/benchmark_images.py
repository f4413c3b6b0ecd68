"""Time each pixel map beside Captum, on the same network and pictures: python scripts/benchmark_images.py

The network is built from a config, with random weights, and the pictures are noise, so nothing is downloaded. Both
sides start from pictures in main memory and end with maps there, with the same steps and patches. Captum is timed at
two batch sizes, and its better time counts. Errors are relative, on one image, to Captum in double precision.
"""

import argparse
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np
import torch
import transformers
from captum import attr

import simevals
from simevals.core import Classes
from simevals.kinds import Images
from simevals.modalities.image.preprocessing import Preprocessing, imagenet_transform
from simevals.models import Network
from simevals.models.outputs import Outputs

CONFIGS = {
    "resnet-18": partial(
        transformers.ResNetConfig, depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], layer_type="basic"
    ),
    "resnet-50": transformers.ResNetConfig,
    "vit-base": transformers.ViTConfig,
}
CLASSES = Classes(("no", "yes"))
Attribute = Callable[[torch.Tensor, int], torch.Tensor]


def captum_methods(
    network: torch.nn.Module, preprocessing: Preprocessing, side: int, steps: int
) -> dict[str, Attribute]:
    """Each takes pictures from 0 to 1, and how many inputs may go through the network at once."""
    black, white = (torch.tensor(level, device=network.device) for level in (preprocessing.black, preprocessing.white))

    def log_odds(pixels: torch.Tensor) -> torch.Tensor:
        logits = network(black + pixels * (white - black)).logits
        return logits[:, 1] - logits[:, 0]

    def gradient(pixels: torch.Tensor, at_once: int) -> torch.Tensor:
        return attr.Saliency(log_odds).attribute(pixels.requires_grad_(), abs=False)

    def integrated_gradients(pixels: torch.Tensor, at_once: int) -> torch.Tensor:
        return attr.IntegratedGradients(log_odds).attribute(pixels, n_steps=steps, internal_batch_size=at_once)

    def occlusion(pixels: torch.Tensor, at_once: int) -> torch.Tensor:
        window, strides = (3, side // 4, side // 4), (3, side // 8, side // 8)
        together = at_once // len(pixels)
        return attr.Occlusion(log_odds).attribute(pixels, window, strides, perturbations_per_eval=together) / 3

    def grad_cam(pixels: torch.Tensor, at_once: int) -> torch.Tensor:
        method = attr.LayerGradCam(log_odds, network.resnet.encoder.stages[-1])
        coarse = method.attribute(pixels.requires_grad_())
        return attr.LayerAttribution.interpolate(coarse, (side, side), "bilinear")

    methods = {"gradient": gradient, "integrated-gradients": integrated_gradients, "occlusion": occlusion}
    # Captum has no Grad-CAM for a transformer's patches.
    return methods | ({"grad-cam": grad_cam} if hasattr(network, "resnet") else {})


def in_batches(attribute: Attribute, images: Images, at_once: int, device: str) -> np.ndarray:
    batches = (torch.from_numpy(batch.pixels).to(device) for batch in images.batches(at_once))
    return np.concatenate([attribute(pixels, at_once).detach().sum(dim=1).float().cpu().numpy() for pixels in batches])


def best_time(work: Callable[[], np.ndarray], clock: Callable[[], float], repeats: int) -> tuple[float, np.ndarray]:
    times = []
    for _ in range(repeats):
        started = clock()
        maps = work()
        times.append(clock() - started)
    return min(times), maps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="on a CPU, the time is one thread's")
    parser.add_argument("--network", choices=CONFIGS, default="resnet-18")
    parser.add_argument("--side", type=int, default=224)
    parser.add_argument("--steps", type=int, default=32)
    parser.add_argument("--images", type=int, help="for the quick maps, and an eighth as many for the slow ones")
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    on_cpu = given.device == "cpu"
    clock = time.process_time if on_cpu else time.perf_counter
    if on_cpu:
        torch.set_num_threads(1)

    torch.manual_seed(0)
    config = CONFIGS[given.network](image_size=given.side)
    network = transformers.AutoModelForImageClassification.from_config(config).eval().requires_grad_(False)
    network.to(given.device)
    count = given.images or (8 if on_cpu else 512)
    pictures = np.random.default_rng(0).integers(256, size=(count, 3, given.side, given.side), dtype=np.uint8)
    preprocessing = Preprocessing.of(imagenet_transform(given.side))
    module = preprocessing.before(deepcopy(network)).to(given.device)
    module.speed_up(pictures[:2])
    model = Network(module, list(pictures.shape[1:]), CLASSES, Outputs("logit", (0, 1), CLASSES))
    context = simevals.Context(model, None, None, np.random.default_rng(0))
    options = {"integrated-gradients": {"steps": given.steps}, "grad-cam": {"signed": True}}
    in_double = captum_methods(deepcopy(network).double(), preprocessing, given.side, given.steps)

    print(f"{given.network}, {given.side} pixels, on {given.device}\n")
    print("| Map | SimEvals, ms an image | Captum | Ratio | Our error | Captum's |\n|---|---|---|---|---|---|")
    for name, attribute in captum_methods(network, preprocessing, given.side, given.steps).items():
        images = Images.of(pictures if name in ("gradient", "grad-cam") else pictures[: max(count // 8, 1)])
        explainer = simevals.get_explainer(name, **options.get(name, {})).instance
        ours, maps = best_time(lambda: explainer(images, context).pixels, clock, given.repeats)  # noqa: B023
        tries = [
            best_time(partial(in_batches, attribute, images, at_once, given.device), clock, given.repeats)
            for at_once in ((4, 16) if on_cpu else (32, 128))
        ]
        theirs, their_maps = min(tries, key=lambda timed: timed[0])
        first = torch.from_numpy(next(images.batches(1)).pixels).to(given.device, torch.double)
        exact = in_double[name](first, 4).detach().sum(dim=1).cpu().numpy()[0]
        errors = [f"{np.linalg.norm(found[0] - exact) / np.linalg.norm(exact):.0e}" for found in (maps, their_maps)]
        milliseconds = [f"{1000 * seconds / len(maps):,.1f}" for seconds in (ours, theirs)]
        print("|", " | ".join([f"`{name}`", *milliseconds, f"{theirs / ours:.2f}", *errors]), "|", flush=True)


if __name__ == "__main__":
    main()
