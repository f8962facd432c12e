"""Starting from an earlier model's weights, whose classes may differ."""

from safetensors.torch import load_file
from torch import Tensor

from seaglass.errors import InputError
from seaglass.inference.bundle import WEIGHTS_FILE, Bundle, Spec
from seaglass.tasks.learner import Learner
from seaglass.tasks.learners import build_learner


def inherit(learner: Learner, spec: Spec, parent: Bundle) -> None:
    """A class that both know keeps its weights. A new class keeps its fresh ones."""
    old = load_file(parent.folder / WEIGHTS_FILE)
    weights = learner.state_dict()
    # The tensors that grow with one more class are the ones indexed by class, in any network.
    wider = build_learner(spec.task, spec.model, len(spec.classes) + 1, spec.preprocessing.shape)
    by_class = {
        name for name, own in wider.state_dict().items() if own.shape != weights[name].shape
    }
    sources: dict[int, list[int]] = {}
    for index, name in enumerate(parent.spec.classes):
        if (successor := spec.successor(name)) in spec.classes:
            sources.setdefault(spec.classes.index(successor), []).append(index)

    for name, fresh in weights.items():
        compared = slice(1 if name in by_class else 0, None)
        if name not in old or old[name].shape[compared] != fresh.shape[compared]:
            raise InputError(
                f"train.init_from: that model has no weights that fit {name}. "
                "Leave out the model.* keys that change the network, and data.image_size."
            )
        weights[name] = (
            _remapped(fresh, old[name], sources, len(spec.classes))
            if name in by_class
            else old[name]
        )
    learner.continue_from(weights)


def _remapped(fresh: Tensor, old: Tensor, sources: dict[int, list[int]], classes: int) -> Tensor:
    """Merged classes start from their mean. Rows after the classes, as for padding, stay."""
    rows = fresh.clone()
    for target, indices in sources.items():
        rows[target] = old[indices].mean(dim=0)
    if extra := len(rows) - classes:
        rows[-extra:] = old[-extra:]
    return rows
