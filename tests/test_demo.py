import pytest

from seaglass.flows.demo import STEPS, demo_request
from seaglass.store import Store
from seaglass.workspace import Workspace


@pytest.mark.parametrize(
    ("choices", "length"),
    [
        ({}, (None, STEPS["classify"], None)),
        ({"train.epochs": 90}, (90, None, None)),
        ({"train.steps": 5}, (None, 5, None)),
    ],
)
def test_the_demo_is_as_long_on_any_machine_unless_told_otherwise(tmp_path, choices, length):
    workspace = Workspace(tmp_path, Store(tmp_path / "store"))
    train = demo_request(workspace, "classify", 20, None, choices).recipe.train
    assert (train.epochs, train.steps, train.max_minutes) == length
