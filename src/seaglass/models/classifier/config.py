"""The recipe's `model` section for classification."""

from typing import Literal, Self

from pydantic import Field, model_validator

from seaglass.models.classifier.presets import PRESETS, Preset, PresetName
from seaglass.settings import ModelSettings

BASELINE_FIELDS = frozenset({"baseline", "preset", "pretrained", "label_smoothing"})
"""The keys that may accompany a baseline. Profiles set the preset, so it is allowed and unused."""


class ClassifierConfig(ModelSettings):
    """The classifier's size, and a switch for each block.

    Turning a part off also removes the blocks inside it. With one branch there is no fusion module.
    """

    preset: PresetName = Field("small", description="The size of the network.")
    pretrained: bool = Field(True, description="Start from ImageNet weights; `tiny` has none.")
    baseline: str | None = Field(
        None, min_length=1, description="A timm model to train instead, with cross-entropy."
    )

    cnn: bool = Field(True, description="The CNN branch.")
    msg_arb: bool = Field(True, description="An MSG-ARB after each of the last three CNN stages.")
    gradient_gate: bool = Field(True, description="MSG-ARB's gradient convolution and its gate.")
    multi_scale: bool = Field(True, description="MSG-ARB's dilations 2 and 3, beside 1.")
    depthwise: bool = Field(True, description="Depthwise-separable convolutions in MSG-ARB.")
    cnn_dyt: bool = Field(False, description="DyT in place of the CNN branch's BatchNorm.")
    frozen_stages: int = Field(
        1, ge=0, le=3, description="How many of the pretrained CNN's first stages do not learn."
    )
    restoration: bool = Field(False, description="A decoder that learns to restore clean images.")
    restoration_weight: float = Field(5.0, gt=0, description="The weight of its L1 loss.")

    transformer: bool = Field(True, description="The Transformer branch.")
    dyt: bool = Field(True, description="DyT in place of the Transformer's LayerNorm.")
    adaptive_windows: bool = Field(True, description="Blend in a wider window where it is blurred.")
    window: int = Field(7, ge=2, le=32, description="The side of the fixed or narrow window.")
    wide_window: int = Field(11, ge=3, le=32, description="The side of the wider window.")
    ls_sa: bool = Field(True, description="An attention temperature set by local sharpness.")
    blur_pe: bool = Field(True, description="Blur-invariant positional encoding.")
    pyramid: bool = Field(True, description="Global attention on three maps, merged.")
    pruning: Literal["learned", "hard", "none"] = Field(
        "learned", description="How the tokens that skip a stage are chosen."
    )
    pruning_share: float = Field(0.4, gt=0, lt=1, description="The share pruned in the last stage.")
    handover_share: float = Field(
        0.3,
        ge=0,
        le=0.9,
        description="The share of the schedule over which a pretrained network takes on DyT and "
        "pruning. Validation scores mean little before it ends.",
    )

    alignment: bool = Field(True, description="Learned projections of both branches to one width.")
    msfu: bool = Field(True, description="The multi-scale fusion unit.")
    dgu: bool = Field(True, description="The gate that weighs the branches by local sharpness.")
    cbam: bool = Field(True, description="Channel and spatial attention on the fused map.")

    a_softmax: bool = Field(True, description="Finish training with the angular margin.")
    a_softmax_start: float = Field(
        0.77, ge=0, lt=1, description="The share of the schedule at which the margin takes over."
    )
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="Applies to both losses.")

    @property
    def sizes(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def loads_weights(self) -> bool:
        return self.pretrained and (self.baseline is not None or self.sizes.swin is not None)

    @model_validator(mode="after")
    def _reject_impossible_combinations(self) -> Self:
        if self.baseline is not None:
            for name, field in type(self).model_fields.items():
                if name not in BASELINE_FIELDS and getattr(self, name) != field.default:
                    raise ValueError(f"a baseline has no `{name}`: remove one of the two keys")
        if not (self.cnn or self.transformer):
            raise ValueError("the classifier needs a branch: set `cnn` or `transformer` to true")
        for name in ("cnn_dyt", "restoration"):
            if getattr(self, name) and not self.cnn:
                raise ValueError(f"`{name}` needs the CNN branch: set `cnn` to true")
        if self.adaptive_windows and self.window >= self.wide_window:
            raise ValueError(
                f"`window` ({self.window}) must be below `wide_window` ({self.wide_window}); "
                "for one fixed window, set `adaptive_windows` to false"
            )
        return self
