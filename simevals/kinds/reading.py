"""How a screen becomes an agent's input, which depends on the sort of case."""

from dataclasses import replace

import pandas as pd

from simevals.data.segments import sentence_texts
from simevals.kinds.choices import Judge, encode_choices, sentences_read
from simevals.kinds.highlight import Highlight
from simevals.kinds.observations import Encoded, Observations


def encode_whole(shown: Observations) -> Encoded:
    """For an agent that reads everything. A choice has a row for each candidate, and any other case has one."""
    return encode_choices(shown) if shown.data.is_choice else shown.encode()


def encode_skimmed(shown: Observations, sentences: int, judge: Judge) -> Encoded:
    """For one that reads only so many sentences of each text, which highlights choose. Other cases are left whole."""
    if shown.data.is_choice:
        return encode_choices(shown, sentences, [judge])
    if shown.data.sort != "text":
        return shown.encode()
    highlights = [panel for panel in shown.explanations.values() if isinstance(panel, Highlight)]
    others = {name: panel for name, panel in shown.explanations.items() if not isinstance(panel, Highlight)}
    texts = shown.data.values
    readings = sentences_read([sentence_texts(text) for text in texts.iloc[:, 0]], highlights, sentences)
    read = pd.DataFrame([" ".join(reading) for reading in readings], texts.index, texts.columns, dtype=object)
    skimmed = Observations(replace(shown.data, values=read), shown.score, others)
    return replace(skimmed.encode(), observations=shown)
