"""Watching a network at work without changing it, for heat maps."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


@dataclass(frozen=True)
class HeatMap:
    """values: (rows, columns) over the whole image. is_share: whether their mean says anything."""

    title: str
    meaning: str
    values: Tensor
    is_share: bool = False


def strength(features: Tensor) -> Tensor:
    """(1, channels, rows, columns) to the root mean square over channels."""
    return features[0].square().mean(0).sqrt()


class Trace(TorchFunctionMode):
    """One forward pass, by module. Hooks cannot see attention, so the functions are watched too.

    softmaxes: the result of each softmax in a module. grids: where each `grid_sample` looked.
    """

    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[nn.Module, tuple[Any, ...]] = {}
        self.outputs: dict[nn.Module, Any] = {}
        self.softmaxes: dict[nn.Module, list[Tensor]] = defaultdict(list)
        self.grids: dict[nn.Module, list[Tensor]] = defaultdict(list)
        self._running: list[nn.Module] = []

    @classmethod
    def of(cls, network: nn.Module, image: Tensor, watched: Iterable[nn.Module | None]) -> Self:
        """A function counts for the innermost of the watched modules, or else for the network."""
        trace = cls()
        with ExitStack() as hooks, torch.no_grad(), trace:
            for module in (network, *(own for own in watched if own is not None)):
                hooks.enter_context(module.register_forward_pre_hook(trace._enter))
                hooks.enter_context(module.register_forward_hook(trace._leave))
            network(image)
        return trace

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        if function is Tensor.softmax:
            self.softmaxes[self._running[-1]].append(result)
        elif function is F.grid_sample:
            self.grids[self._running[-1]].append(args[1])
        return result

    def _enter(self, module: nn.Module, inputs: tuple[Any, ...]) -> None:
        self._running.append(module)
        self.inputs[module] = inputs

    def _leave(self, module: nn.Module, _: object, output: object) -> None:
        self._running.pop()
        self.outputs[module] = output
