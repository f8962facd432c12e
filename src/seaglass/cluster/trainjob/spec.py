"""The TrainJob that Seaglass asks for."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kubeflow_trainer_api import models

from seaglass.digests import digest_of
from seaglass.errors import InputError

GROUP = "trainer.kubeflow.org"
VERSION = "v1alpha1"
RUNTIME = "seaglass"
COMMAND = ("torchrun", "-m", "seaglass.cluster.worker")
SPEC_DIGEST = "seaglass/spec-digest"
KEY_CHARACTERS = 24
"""The nodes' host names begin with the job's name, and may have 63 characters."""

DEADLINE_SECONDS = 48 * 3600


@dataclass(frozen=True)
class Compute:
    """gpus, cpus and memory are for each node. With no GPUs, a node runs one process."""

    image: str
    nodes: int
    gpus: int
    cpus: str
    memory: str


def build_train_job(
    key: str, arguments: Sequence[str], compute: Compute
) -> models.TrainerV1alpha1TrainJob:
    if not re.fullmatch(r"[0-9a-f]+", key):
        raise ValueError(f"The key must be a hex digest, not {key!r}.")
    if compute.nodes < 1 or compute.gpus < 0:
        raise InputError(f"Training cannot use {compute.nodes} nodes of {compute.gpus} GPUs.")
    amounts = {"cpu": compute.cpus, "memory": compute.memory}
    if compute.gpus:
        amounts["nvidia.com/gpu"] = str(compute.gpus)
    quantities = {
        name: models.IoK8sApimachineryPkgApiResourceQuantity(amount)
        for name, amount in amounts.items()
    }
    spec = models.TrainerV1alpha1TrainJobSpec(
        runtime_ref=models.TrainerV1alpha1RuntimeRef(name=RUNTIME, kind="TrainingRuntime"),
        active_deadline_seconds=DEADLINE_SECONDS,
        trainer=models.TrainerV1alpha1Trainer(
            image=compute.image,
            command=list(COMMAND),
            # Kubernetes expands $(NAME), then torchrun ${local_rank}. Each reads $$ as $.
            args=[argument.replace("$", "$$$$") for argument in arguments],
            num_nodes=compute.nodes,
            num_proc_per_node=max(compute.gpus, 1),
            resources_per_node=models.IoK8sApiCoreV1ResourceRequirements(
                requests=quantities, limits=quantities
            ),
        ),
    )
    metadata = models.IoK8sApimachineryPkgApisMetaV1ObjectMeta(
        name=f"seaglass-{key[:KEY_CHARACTERS]}",
        labels={"app.kubernetes.io/part-of": "seaglass"},
        # Admission webhooks fill in defaults, so a stored spec cannot be compared with this one.
        annotations={SPEC_DIGEST: digest_of(spec.to_dict())},
        owner_references=_own_pod(),
    )
    return models.TrainerV1alpha1TrainJob(
        api_version=f"{GROUP}/{VERSION}", kind="TrainJob", metadata=metadata, spec=spec
    )


def _own_pod() -> list[models.IoK8sApimachineryPkgApisMetaV1OwnerReference]:
    """Kubeflow Pipelines names the pod in a component's environment."""
    name, uid = os.environ.get("KFP_POD_NAME"), os.environ.get("KFP_POD_UID")
    if not (name and uid):
        return []
    reference = models.IoK8sApimachineryPkgApisMetaV1OwnerReference
    return [reference(api_version="v1", kind="Pod", name=name, uid=uid)]
