"""Local sharpness from a low-pass residual (blur classifier, section 2.3).

It measures fine detail, so a clear sky reads as blurred and sensor noise reads as sharp.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

STRIDE = 4
HALF_SHARP_RESIDUAL = 0.015
"""The mean absolute residual, in shares of full brightness, that counts as a sharpness of 0.5."""


def local_sharpness(images: Tensor) -> Tensor:
    """(batch, 3, height, width) in 0..1 to (batch, 1, height / 4, width / 4) in 0..1."""
    # Sums of shifted slices stay in fp32 under autocast; bf16 is too coarse for the residual.
    gray = (images[:, 0:1] + images[:, 1:2] + images[:, 2:3]).float() / 3
    smooth = F.pad(gray, (1, 1, 1, 1), mode="replicate")
    smooth = (smooth[..., :-2] + 2 * smooth[..., 1:-1] + smooth[..., 2:]) / 4
    smooth = (smooth[..., :-2, :] + 2 * smooth[..., 1:-1, :] + smooth[..., 2:, :]) / 4
    residual = F.avg_pool2d(torch.abs(gray - smooth), STRIDE)
    return residual / (residual + HALF_SHARP_RESIDUAL)


def at_stride(sharpness: Tensor, stride: int) -> Tensor:
    """Average the result of `local_sharpness` to (batch, 1, height / stride, width / stride)."""
    return F.avg_pool2d(sharpness, stride // STRIDE)
