"""The built-in kinds, by the names under which they are stored."""

from typing import Any

from simevals.core.score import Affinities, Score
from simevals.kinds.attribution import Attribution, Importance
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.curves import Curves
from simevals.kinds.decision import Decision
from simevals.kinds.documents import Candidates, Documents
from simevals.kinds.highlight import Highlight
from simevals.kinds.images import Images, PixelMaps
from simevals.kinds.linear_model import LinearModel
from simevals.kinds.named_values import NamedValues
from simevals.kinds.rules import Rules
from simevals.kinds.sets import Sets
from simevals.kinds.table import Table
from simevals.kinds.tree import Tree

_BUILT_IN = (
    Affinities, Attribution, Candidates, Counterfactuals, Curves, Decision, Documents, Highlight, Images,
    Importance, LinearModel, NamedValues, PixelMaps, Rules, Score, Sets, Table, Tree,
)  # fmt: skip
KINDS: dict[str, Any] = {kind.__name__: kind for kind in _BUILT_IN}
