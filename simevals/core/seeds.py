"""Random streams that depend on the study's seed and an item's identity, and on nothing else."""

import hashlib

import numpy as np
import pandas as pd


def derive(seed: int, *identity: object) -> int:
    """A seed of 31 bits, which every library accepts."""
    digest = hashlib.sha256("\0".join(map(str, (seed, *identity))).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def generator(seed: int, *identity: object) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *identity))


def row_seeds(codes: np.ndarray, seed: int) -> np.ndarray:
    """One uint64 for each row of a numeric matrix, whatever its position and its batch."""
    mixed = np.full(len(codes), seed, dtype=np.uint64)
    # Equal values must have equal bits: NaN has many forms, and zero has two.
    for column in (np.where(np.isnan(codes), np.inf, codes) + 0.0).T:
        mixed = pd.util.hash_array(mixed ^ np.ascontiguousarray(column).view(np.uint64))
    return mixed
