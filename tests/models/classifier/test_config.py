import subprocess
import sys

import pytest
from pydantic import ValidationError

from seaglass.models.classifier.config import ClassifierConfig


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"cnn": False, "transformer": False}, "needs a branch"),
        ({"cnn": False, "restoration": True}, "`restoration` needs the CNN"),
        ({"cnn": False, "cnn_dyt": True}, "`cnn_dyt` needs the CNN"),
        ({"window": 16}, "set `adaptive_windows` to false"),
        ({"baseline": "resnet18", "cbam": False}, "a baseline has no `cbam`"),
    ],
)
def test_impossible_combinations_are_rejected_with_the_fix(keys, advice):
    with pytest.raises(ValidationError, match=advice):
        ClassifierConfig(**keys)


def test_a_baseline_survives_being_written_out_in_full():
    config = ClassifierConfig(baseline="resnet18", preset="tiny")
    assert ClassifierConfig.model_validate_json(config.model_dump_json()) == config


def test_reading_a_recipe_does_not_import_torch():
    code = "import sys, seaglass.models.classifier.config; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
