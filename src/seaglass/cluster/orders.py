"""How a run reaches tasks that share nothing but the store: as the URI of its order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from seaglass.digests import digest_of
from seaglass.errors import InputError, SeaglassError, message_of
from seaglass.flows.job import Job, Order
from seaglass.flows.request import Request
from seaglass.recipe import parse_choices
from seaglass.store import Store
from seaglass.team import leading
from seaglass.workspace import Workspace

FOLDER = "orders"
ORDER_FILE = "order.json"


@dataclass(frozen=True)
class Parameters:
    """Of a pipeline or a DAG, where an empty text stands for a value that is not given.

    recipe: YAML. gpus: on each node that will train.
    """

    data: Sequence[str]
    task: str = ""
    recipe: str = ""
    name: str = ""
    revision: str = ""
    promote: bool = False
    gpus: int = 0


def hardware_choices(gpus: int) -> dict[str, str]:
    """For the machine that will train, not this one. If it lacks its GPU, it fails at once."""
    return {"profile": "gpu", "train.device": "cuda"} if gpus else {"profile": "cpu"}


def place_order(parameters: Parameters) -> str:
    """Ingest the data, and store all that the later steps need. Returns the order's URI."""
    with _working() as workspace:
        choices = hardware_choices(parameters.gpus) | parse_choices(parameters.recipe, "The recipe")
        given = (parameters.task, parameters.name, parameters.revision)
        task, name, revision = (own or None for own in given)
        request = Request.of(workspace, parameters.data, choices, task, name, revision)
        order = Order.of(request, request.ingest(workspace.store), parameters.promote)
        output = workspace.store.output(
            FOLDER, digest_of(order), lambda folder: order.write(folder / ORDER_FILE)
        )
        return output.uri


@contextmanager
def working_on(order: str) -> Iterator[Job]:
    """order: its URI. Under torchrun the first process enters the block, and the others help it."""
    with _working() as workspace, leading(workspace.store) as team:
        yield Job(workspace, _read(workspace.store, order), team)


def _read(store: Store, uri: str) -> Order:
    if not uri.startswith(f"{store.uri}/{FOLDER}/"):
        raise InputError(f"{uri} is not in {store.uri}. Use the same SEAGLASS_STORE everywhere.")
    return Order.read(store.open(uri) / ORDER_FILE)


@contextmanager
def _working() -> Iterator[Workspace]:
    """Orchestrators log a whole chain of exceptions, in which libraries quote passwords."""
    try:
        workspace = Workspace.from_environment()
        with workspace.in_use():
            yield workspace
    except Exception as error:  # noqa: BLE001
        kind = InputError if isinstance(error, InputError) else SeaglassError
        raise kind(message_of(error)) from None
