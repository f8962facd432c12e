"""The papers' tables as suites, with the figures that they print.

The classifier's are from VAIS. The detector's are from private data, and its "AP" is precision.
"""

from typing import Any

from seaglass.ablation.suites import Svm, Variant, VariantSuite

RESNET = "resnet50.a1_in1k"
SWIN = "swin_tiny_patch4_window7_224.ms_in22k_ft_in1k"
VIT = "vit_base_patch16_224"


def _row(
    name: str,
    paper: dict[str, float] | float,
    *,
    reference: bool = False,
    svm: Svm | None = None,
    **switches: Any,
) -> Variant:
    """paper: its figures, or its accuracy alone. switches: keys of the `model` section."""
    return Variant(
        name=name,
        settings={f"model.{key}": value for key, value in switches.items()},
        reference=reference,
        svm=svm,
        paper=paper if isinstance(paper, dict) else {"accuracy %": paper},
    )


def _only(options: tuple[str, ...], *kept: str) -> dict[str, Any]:
    return {option: option in kept for option in options}


_BRANCHES = ("cnn", "transformer", "cnn_dyt", "dyt")
_CNN_PARTS = ("gradient_gate", "multi_scale", "depthwise")
_RESTORING: dict[str, Any] = {"transformer": False, "restoration": True}
_FUSION = ("msfu", "dgu", "cbam")
_CASCADE = ("msg_arb", "blur_pe", "ls_sa", "cbam")

_CLASSIFIER: dict[str, tuple[str, list[Variant]]] = {
    "branches": (
        "Table 1: one branch or both, with and without DyT",
        [
            _row("V1: CNN", 80.26, transformer=False, cnn_dyt=False),
            _row("V2: Transformer", 82.45, cnn=False, dyt=False),
            _row("V3: CNN with DyT", 85.15, transformer=False, cnn_dyt=True),
            _row("V4: Transformer with DyT", 85.36, cnn=False, dyt=True),
            _row("V5: both", 89.26, **_only(_BRANCHES, "cnn", "transformer")),
            _row(
                "V6: both with DyT",
                90.28,
                reference=True,
                **_only(_BRANCHES, "cnn", "transformer", "dyt"),
            ),
        ],
    ),
    "pruning": (
        "Table 3: token pruning",
        [
            _row("No pruning", {}, reference=True, pruning="none"),
            _row("Hard pruning", {"accuracy lost %": 2.1, "FLOPs saved %": 35}, pruning="hard"),
            _row(
                "Learned pruning", {"accuracy lost %": 0.7, "FLOPs saved %": 42}, pruning="learned"
            ),
        ],
    ),
    "transformers": (
        "Table 4: the Transformer branch beside ViT and Swin",
        [
            _row("ViT-Base", 82.3, baseline=VIT),
            _row("Swin-T", 84.1, baseline=SWIN),
            _row("HST: the Transformer branch", 86.7, reference=True, cnn=False),
        ],
    ),
    "cnn": (
        "Table 5: the parts of MSG-ARB, restoring images",
        [
            _row(
                name,
                {"PSNR dB": psnr, "SSIM": ssim},
                reference=count == 0,
                **_RESTORING | _only(_CNN_PARTS, *_CNN_PARTS[:count]),
            )
            for count, (name, psnr, ssim) in enumerate(
                [
                    ("Plain block", 28.7, 0.913),
                    ("+ gradient gate", 30.5, 0.927),
                    ("+ multi-scale", 31.2, 0.934),
                    ("+ depthwise", 30.9, 0.931),
                ]
            )
        ],
    ),
    "fusion": (
        "Table 7: the parts of the fusion module",
        [
            _row("1: CNN", 85.15, transformer=False),
            _row("2: Transformer", 85.36, cnn=False),
            _row("3: both, averaged", 87.64, **_only(_FUSION)),
            _row("4: MSFU", 85.36, **_only(_FUSION, "msfu")),
            _row("5: DGU", 85.74, **_only(_FUSION, "dgu")),
            _row("6: CBAM", 89.46, **_only(_FUSION, "cbam")),
            _row("7: MSFU + CBAM", 90.04, **_only(_FUSION, "msfu", "cbam")),
            _row("8: DGU + CBAM", 90.24, **_only(_FUSION, "dgu", "cbam")),
            _row("9: MSFU + DGU + CBAM", 90.56, reference=True, **_only(_FUSION, *_FUSION)),
        ],
    ),
    "baselines": (
        "Table 8: the classifier beside other methods",
        [
            _row("HOG + SVM", 72.45, svm="hog"),
            _row("Gabor + MS-CLBP + SVM", 89.65, svm="gabor-clbp"),
            _row("ResNet-50", 85.78, baseline=RESNET),
            _row("ResNet-50 + SVM", 86.58, svm="cnn", baseline=RESNET),
            _row("CNN–Transformer", 90.60, reference=True),
        ],
    ),
    "cascade": (
        "Table 9: four blocks, added one by one",
        [
            _row("Base", 82.41, **_only(_CASCADE)),
            _row("C1: + MSG-ARB", 84.73, **_only(_CASCADE, *_CASCADE[:1])),
            _row("C2: + blur-invariant PE", 87.25, **_only(_CASCADE, *_CASCADE[:2])),
            _row("C3: + LS-SA", 89.06, **_only(_CASCADE, *_CASCADE[:3])),
            _row("Full: + CBAM", 90.56, reference=True, **_only(_CASCADE, *_CASCADE)),
        ],
    ),
}

_DETECTOR = VariantSuite(
    name="detector",
    title="Table 7: CG-Net and DySample, beside RT-DETR",
    task="detect",
    variants=[
        _row(
            "CG-Net, DySample",
            {"precision %": 93.4, "recall %": 95.2},
            reference=True,
            backbone="cg-net",
            upsampler="dysample",
        ),
        _row(
            "Plain CNN, DySample",
            {"precision %": 90.3, "recall %": 88.6},
            backbone="plain",
            upsampler="dysample",
        ),
        _row(
            "CG-Net, nearest",
            {"precision %": 91.1, "recall %": 89.4},
            backbone="cg-net",
            upsampler="nearest",
        ),
        _row("Plain CNN, nearest", {}, backbone="plain", upsampler="nearest"),
        _row("RT-DETR: ResNet-18, nearest", {}, backbone="resnet18", upsampler="nearest"),
    ],
)

SUITES = {
    name: VariantSuite(name=name, title=title, task="classify", variants=variants)
    for name, (title, variants) in _CLASSIFIER.items()
} | {_DETECTOR.name: _DETECTOR}
