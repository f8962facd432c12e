"""Between a bundle and a torch network."""

import copy
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import load_file, save_file

from seaglass.data.drift import Profile
from seaglass.data.items import Item, Split
from seaglass.inference.bundle import (
    GRAPH_FILE,
    LINEAGE_FILE,
    PROFILE_FILE,
    SPEC_FILE,
    WEIGHTS_FILE,
    Bundle,
    Spec,
)
from seaglass.inference.export import export_onnx
from seaglass.tasks.learner import Learner
from seaglass.tasks.learners import build_learner


def write_bundle(
    folder: Path, learner: Learner, spec: Spec, seen: Sequence[Item], parent: Bundle | None
) -> None:
    """seen: the training and validation items. The graph is folded; the weights stay trainable."""
    folder.mkdir(exist_ok=True)
    weights = {name: tensor.contiguous() for name, tensor in learner.state_dict().items()}
    save_file(weights, folder / WEIGHTS_FILE)
    folded = copy.deepcopy(learner).eval()
    folded.fold()
    export_onnx(folded, spec.preprocessing.shape, folder / GRAPH_FILE)
    prints = (parent.trained_on if parent else {}) | {
        own.digest: own.image.fingerprint for own in seen
    }
    lineage = "".join(f"{digest} {prints[digest]}\n" for digest in sorted(prints))
    (folder / LINEAGE_FILE).write_text(lineage, encoding="ascii")
    Profile.of([item for item in seen if item.split is Split.TRAIN]).write(folder / PROFILE_FILE)
    spec.write(folder / SPEC_FILE)


def load_learner(bundle: Bundle) -> Learner:
    spec = bundle.spec
    learner = build_learner(spec.task, spec.model, len(spec.classes), spec.preprocessing.shape)
    learner.load_state_dict(load_file(bundle.folder / WEIGHTS_FILE))
    return learner.eval()
