"""The methods that differentiate a network. Each sort of case has its own module."""

from dataclasses import dataclass

from pydantic import PositiveInt

from simevals.core import Context
from simevals.kinds import Images, PixelMaps
from simevals.plugins import explains
from simevals_explainers.saliency import integrated_pixel_gradients, pixel_gradients


@explains("images", needs=("model",))
def gradient(cases: Images, context: Context) -> PixelMaps:
    """The gradient of the output with respect to each pixel."""
    return pixel_gradients(cases, context)


@explains("images", needs=("model",))
@dataclass(frozen=True)
class IntegratedGradients:
    """Gradients summed along the way from a black image."""

    steps: PositiveInt = 32

    def __call__(self, cases: Images, context: Context) -> PixelMaps:
        return integrated_pixel_gradients(cases, context, self.steps)
