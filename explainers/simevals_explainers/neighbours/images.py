"""The training images that the network finds most like each case."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from simevals.core import Context, SimEvalsError
from simevals.kinds import Images, Sets
from simevals_explainers.neighbours.outcomes import outcomes_of


def similar_images(cases: Images, context: Context, searched: np.ndarray, count: int) -> Sets:
    """`searched` holds positions among the training images."""
    if context.model is None or context.labels is None:
        raise SimEvalsError("on images, it needs a network and the training images' labels. Give both.")
    past = Images(context.require_train().iloc[searched].reset_index(drop=True), cases.shape)
    of_past = context.model.one_pass(past.values)
    of_cases = context.model.one_pass(cases.values)
    # The direction of a few outputs says little, and of one, nothing.
    by_outputs = np.array_equal(of_past.embeddings, of_past.outputs)
    search = NearestNeighbors(
        n_neighbors=min(count, len(searched)), algorithm="brute", metric="euclidean" if by_outputs else "cosine"
    )
    nearest = search.fit(of_past.embeddings).kneighbors(of_cases.embeddings, return_distance=False)
    used, rows = np.unique(nearest, return_inverse=True)
    members = past.take(used).with_outcomes(outcomes_of(context, searched[used])[1])
    measure = "the network's outputs" if by_outputs else "the cosine of the inputs to the network's last layer"
    method = f"{nearest.shape[1]} nearest of {len(searched):,} training images, by {measure}"
    return Sets(pd.DataFrame(index=cases.values.index), members, rows.reshape(nearest.shape), "past case", method)
