"""The methods that differentiate a network. Each sort of case has its own module."""

from dataclasses import dataclass

from pydantic import PositiveInt

from simevals.core import Context
from simevals.kinds import Documents, Highlight, Images, PixelMaps
from simevals.plugins import explains
from simevals_explainers.saliency import integrated_pixel_gradients, pixel_gradients
from simevals_explainers.texts.gradients import integrated_word_gradients, word_gradients


@explains("images", "text", needs=("model", "single"))
def gradient(cases: Images | Documents, context: Context) -> PixelMaps | Highlight:
    """The gradient of the output at each pixel, or times each word's embedding."""
    if isinstance(cases, Documents):
        return word_gradients(cases, context)
    return pixel_gradients(cases, context)


@explains("images", "text", needs=("model", "single"))
@dataclass(frozen=True)
class IntegratedGradients:
    """Gradients summed along the way from a black image, or from a text of blanks."""

    steps: PositiveInt = 32

    def __call__(self, cases: Images | Documents, context: Context) -> PixelMaps | Highlight:
        if isinstance(cases, Documents):
            return integrated_word_gradients(cases, context, self.steps)
        return integrated_pixel_gradients(cases, context, self.steps)
