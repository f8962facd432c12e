"""Any timm model as a classifier, and timm's pretrained weights."""

import difflib
from typing import Any

import timm
import torch
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.errors import InputError, SeaglassError
from seaglass.models.layers.full_precision import spare_from_bf16
from seaglass.models.layers.standardise import Standardise


def download_model(name: str, **arguments: Any) -> nn.Module:
    """A timm model with its pretrained weights, from the cache if they are there."""
    try:
        return timm.create_model(name, pretrained=True, **arguments)
    # The hub client, its HTTP library and timm each raise their own kinds of error.
    except Exception as error:
        raise SeaglassError(
            f"Could not get the pretrained weights of {name}: {error}\n"
            "Check the connection to huggingface.co, point HF_HOME at a cache that holds them, "
            "or train from scratch with --set model.pretrained=false."
        ) from error


class Baseline(nn.Module):
    """(batch, 3, height, width) in 0..1 to logits (batch, classes), by a timm model's own head."""

    def __init__(self, name: str, classes: int, shape: Shape) -> None:
        super().__init__()
        _check_name(name)
        self.name = name
        self.arguments: dict[str, Any] = {"num_classes": classes, "img_size": shape}
        try:
            self.model: Any = self._create()
            # Some models only find out that their windows do not fit when they run.
            with torch.no_grad():
                self.model.eval()(torch.zeros(1, 3, *shape))
        except (AssertionError, RuntimeError, ValueError) as error:
            raise InputError(
                f"model.baseline: {name} cannot take {shape[0]}×{shape[1]} images ({error}). "
                "Change data.image_size, or choose another model."
            ) from error
        self.model.train()
        spare_from_bf16(self.model)
        source = self.model.pretrained_cfg
        self.standardise = Standardise(source["mean"], source["std"])

    def _create(self) -> Any:
        try:
            return timm.create_model(self.name, **self.arguments)
        except TypeError:
            # Only models that are built for one input size take it as an argument.
            del self.arguments["img_size"]
            return timm.create_model(self.name, **self.arguments)

    def load_pretrained(self) -> None:
        self.model.load_state_dict(download_model(self.name, **self.arguments).state_dict())

    def body_parameters(self) -> list[nn.Parameter]:
        """All but the parameters of the last layer, which is new."""
        heads = self.model.get_classifier()
        heads = nn.ModuleList(heads if isinstance(heads, tuple) else [heads])
        new = set(heads.parameters())
        return [parameter for parameter in self.model.parameters() if parameter not in new]

    def features(self, images: Tensor) -> Tensor:
        maps = self.model.forward_features(self.standardise(images))
        features: Tensor = self.model.forward_head(maps, pre_logits=True)
        return features

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.model(self.standardise(images))
        return logits


def _check_name(name: str) -> None:
    if timm.is_model(name) and ("." not in name or name in timm.list_pretrained()):
        return
    names = timm.list_pretrained() if "." in name else timm.list_models()
    nearest = difflib.get_close_matches(name, names, n=3)
    advice = f"Did you mean {' or '.join(nearest)}?" if nearest else "Try resnet18."
    raise InputError(
        f"model.baseline: timm has no model {name!r}. {advice} `timm.list_models()` names them all."
    )
