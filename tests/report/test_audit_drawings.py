import numpy as np
import pandas as pd

from simevals.core.screen import SetScreen
from simevals.kinds.attribution import Attribution
from simevals.report.figures import scenario_figure


def test_strips_of_weights_share_one_axis(rng):
    weights = rng.normal(size=50)
    card = Attribution(pd.DataFrame({"large": weights, "tiny": weights / 100})).set_card(SetScreen("example"))
    large, tiny = (np.ptp(strip.strokes[-1].points[:, 0]) for strip in card.blocks)
    np.testing.assert_allclose(tiny, large / 100)


def test_the_heatmap_is_white_at_chance_and_below():
    scores = pd.DataFrame([[0.0, 0.42, 0.5, 0.6, 1.0]], ["pdp"], list("abcde"))
    cells = scenario_figure(scores, scores < 0, True, 0.5).axes[0].collections[0]
    lightness = cells.to_rgba(cells.get_array())[0, :, :3].mean(axis=1)
    assert lightness[:3].tolist() == [1, 1, 1] and 1 > lightness[3] > lightness[4]
