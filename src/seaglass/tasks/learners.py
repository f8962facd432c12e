"""The side of each task that needs torch."""

from collections.abc import Callable, Mapping
from typing import Any

from seaglass.arrays import Shape
from seaglass.errors import InputError
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.classify import augment as classify_augment
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.tasks.detect import augment as detect_augment
from seaglass.tasks.detect.learner import DetectorLearner
from seaglass.tasks.learner import Augment, Learner

_LEARNERS: dict[str, Callable[[Any, int, Shape], Learner]] = {
    "classify": ClassifierLearner,
    "detect": DetectorLearner,
}
_AUGMENTATIONS: dict[str, dict[str, Augment]] = {
    "classify": {
        "standard": classify_augment.augment,
        "right_angles": classify_augment.augment_right_angles,
    },
    "detect": {"standard": detect_augment.augment},
}


def build_learner(task: str, model: Mapping[str, Any], classes: int, shape: Shape) -> Learner:
    """model: the recipe's `model` section."""
    return _LEARNERS[task](TASKS[task].model_settings.model_validate(model), classes, shape)


def augmentation(task: str, name: str) -> Augment:
    if name not in _AUGMENTATIONS[task]:
        known = ", ".join(_AUGMENTATIONS[task])
        raise InputError(f"train.augmentation cannot be '{name}' in this task. Use {known}.")
    return _AUGMENTATIONS[task][name]
