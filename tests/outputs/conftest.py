import pandas as pd
import pytest


@pytest.fixture
def rows(rng):
    return pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
