"""Earlier texts, each with how it turned out: the members of a set of similar cases."""

from dataclasses import dataclass, replace
from typing import Self

from simevals.core.blocks import Block, Card
from simevals.core.panel import Feature, Panel
from simevals.core.screen import SetScreen
from simevals.core.view import View
from simevals.data.topics import text_topics
from simevals.kinds.documents import TEXT
from simevals.kinds.drawing.passages import plain_passage
from simevals.kinds.named_values import NamedValues

_TOPICS = 8


@dataclass(frozen=True, eq=False)
class PastTexts(Panel):
    """The column "text" holds the texts. Any other, such as "outcome", is shown above each."""

    holds_facts = False

    def limited(self, view: View) -> Self:
        """Outcomes are facts, and so have no sign to show alone."""
        about = self._about.limited(view.model_copy(update={"sign_only": False})).values
        return replace(self, values=about.assign(**{TEXT: self.values[TEXT]}))

    def encode(self) -> list[Feature]:
        topics = text_topics(tuple(self.values[TEXT]), _TOPICS)
        return [*self._about.encode(), *map(Feature, topics.T)]

    def set_card(self, screen: SetScreen) -> Card:
        passages: list[Block] = []
        for place, text in enumerate(self.values[TEXT]):
            about = "; ".join(f"{name}: {value}" for name, value in self._about.draw(place))
            passages.append(replace(plain_passage(text), title=f"{screen.member.capitalize()} {place + 1} ({about})"))
        return Card(screen.title(len(passages)), passages)

    @property
    def _about(self) -> NamedValues:
        return NamedValues(self.values.drop(columns=TEXT))
