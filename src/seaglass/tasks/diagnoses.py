"""Each task's diagnosis. It is kept out of `Task`, so that a change to it retrains nothing."""

from collections.abc import Callable, Sequence

from seaglass.arrays import Floats
from seaglass.data.items import Item
from seaglass.tasks.classify.diagnosis import ClassDiagnosis
from seaglass.tasks.detect.diagnosis import BoxDiagnosis
from seaglass.tasks.diagnosis import Diagnosis
from seaglass.tasks.task import Vocabulary

DIAGNOSES: dict[str, Callable[[Floats, Sequence[Item], Vocabulary, float | None], Diagnosis]] = {
    "classify": ClassDiagnosis,
    "detect": BoxDiagnosis,
}
"""From the outputs, an item for each, the vocabulary and the model's threshold."""
