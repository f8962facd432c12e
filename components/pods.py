"""The image that components run in, and what their pods are given."""

import os

from kfp import dsl, kubernetes

IMAGE = os.environ.get("SEAGLASS_IMAGE", "seaglass:latest")
"""Read when the pipelines are compiled, so a published version keeps its image."""

SETTINGS = "seaglass"
"""The name of the ConfigMap and of the Secret in infra/kubernetes."""

RETRIES = 2
TRAINING_RETRIES = 5
"""A preempted training resumes from its checkpoint, so a retry costs little."""

# A component's source is all that reaches its pod, so each has its imports inside it.
component = dsl.component(base_image=IMAGE, install_kfp_package=False)


def light(task: dsl.PipelineTask) -> dsl.PipelineTask:
    """For a step that trains nothing."""
    return _connected(task, RETRIES).set_cpu_request("2").set_memory_request("4Gi")


def heavy(task: dsl.PipelineTask, gpus: str, cpus: str, memory: str) -> dsl.PipelineTask:
    task = _connected(task, TRAINING_RETRIES)
    task.set_cpu_request(cpus).set_cpu_limit(cpus)
    task.set_memory_request(memory).set_memory_limit(memory)
    task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(gpus)
    # Loader processes and NCCL share memory through /dev/shm, which is 64 MB by default.
    return kubernetes.empty_dir_mount(task, "shared-memory", "/dev/shm", medium="Memory")


def _connected(task: dsl.PipelineTask, retries: int) -> dsl.PipelineTask:
    # Kubeflow's cache would miss changed code, and changed data under the same path. The store's
    # does not.
    task.set_caching_options(False).set_retry(retries, backoff_duration="30s")
    from_settings, from_secret = kubernetes.use_config_map_as_env, kubernetes.use_secret_as_env
    from_settings(task, SETTINGS, _as_named("MLFLOW_TRACKING_URI", "SEAGLASS_STORE"))
    from_settings(
        task, SETTINGS, _as_named("AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL"), optional=True
    )
    credentials = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    login = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
    return from_secret(task, SETTINGS, _as_named(*credentials, *login), optional=True)


def _as_named(*keys: str) -> dict[str, str]:
    return {key: key for key in keys}
