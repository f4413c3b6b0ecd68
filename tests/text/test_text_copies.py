from itertools import combinations, pairwise

import numpy as np

import simevals
from simevals.data.text_copies import first_near_copies


def random_texts(rng, count, length=30):
    return [[f"w{word}" for word in rng.integers(5000, size=length)] for _ in range(count)]


def edited(words, changes, rng):
    words = list(words)
    for place in rng.choice(len(words), changes, replace=False):
        words[place] = f"x{rng.integers(10**6)}"
    return " ".join(words)


def test_near_copies_equal_brute_force(rng):
    texts = [edited(words, changes, rng) for words in random_texts(rng, 60) for changes in (0, rng.integers(1, 8))]
    pairs = [set(pairwise(text.split())) for text in texts]
    expected = np.arange(len(texts))
    for first, second in combinations(range(len(texts)), 2):
        if len(pairs[first] & pairs[second]) >= 0.7 * len(pairs[first] | pairs[second]):
            expected[second] = first
    assert 10 < np.sum(expected != np.arange(len(texts))) < 50
    assert first_near_copies(texts).tolist() == expected.tolist()


def test_a_form_that_is_filled_in_is_no_copy_and_wordless_texts_stay_apart(rng):
    (form,) = random_texts(rng, 1)
    texts = [*(edited(form, 1, rng) for _ in range(100)), "?", "!", "word", "Word"]
    assert first_near_copies(texts).tolist() == [*range(103), 102]


def test_near_copies_share_a_fold_in_evaluate(rng):
    texts = [edited(words, 1, rng) for words in random_texts(rng, 50) for _ in range(3)]
    result = simevals.evaluate(texts, np.arange(150) // 3 % 2, {}, agents=["linear"], jobs=1)
    assert result.cases.group.tolist() == np.repeat(np.arange(0, 150, 3), 3).tolist()
