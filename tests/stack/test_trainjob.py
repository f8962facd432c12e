"""run_train_job on a real API server, as the pipelines' account. The tests play the controllers."""

import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaglass.cluster.trainjob import lifecycle, nodes
from seaglass.cluster.trainjob.lifecycle import run_train_job
from seaglass.cluster.trainjob.spec import Compute, build_train_job
from seaglass.errors import InputError, SeaglassError
from tests.stack.kubernetes import ACCOUNT, IMAGE, NAMESPACE, resource
from tests.stack.standins import NODE, kubelet, relay

COMPUTE = Compute(IMAGE, nodes=2, gpus=4, cpus="8", memory="32Gi")
ARGUMENTS = ["s3://ships/store/order.json"]
AWKWARD = ["s3://ships/$(HOME)/$$/a b", "s3://ships/${local_rank}/$local_rank", "--help", "007"]
JOBS = f"/apis/trainer.kubeflow.org/v1alpha1/namespaces/{NAMESPACE}/trainjobs"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
PATIENCE_SECONDS = 60
RUNNING = {"running": {}}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value


def ended(code, reason="Error", message=""):
    return {"terminated": {"exitCode": code, "reason": reason, "message": message}}


class Training:
    """One training's job, as its component and as the cluster see it."""

    def __init__(self, cluster, pool):
        self.cluster = cluster
        self.pool = pool
        self.key = uuid.uuid4().hex * 2
        self.name = build_train_job(self.key, ARGUMENTS, COMPUTE).metadata.name
        self.path = f"{JOBS}/{self.name}"
        self.said = []

    def follow(self, until="Created"):
        outcome = self.pool.submit(run_train_job, self.key, ARGUMENTS, COMPUTE)
        eventually(lambda: self.has_said(until) or outcome.done())
        return outcome

    def has_said(self, text):
        return any(text in line for line in self.said)

    def leave_behind(self, compute=COMPUTE):
        return self.cluster.create(build_train_job(self.key, ARGUMENTS, compute).to_dict())

    def read(self):
        return self.cluster.require("GET", self.path)

    def is_gone(self):
        return self.cluster.request("GET", self.path).status_code == 404

    def set_condition(self, kind, reason="AllJobsCompleted", message="", holds=True):
        condition = {"type": kind, "status": str(holds), "reason": reason, "message": message}
        condition["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        self.cluster.require(
            "PATCH", f"{self.path}/status", {"status": {"conditions": [condition]}}
        )

    def add_pod(self, **metadata):
        pod = resource("Pod", f"pod-{uuid.uuid4().hex}", spec=self.cluster.node_pod()["spec"])
        pod["metadata"] |= metadata
        pod["spec"]["nodeName"] = NODE
        return self.cluster.create(pod)["metadata"]

    def add_node(self, index, state):
        name = self.add_pod(
            labels={"jobset.sigs.k8s.io/jobset-name": self.name},
            annotations={"batch.kubernetes.io/job-completion-index": str(index)},
        )["name"]
        status = {"containerStatuses": [{"name": "node", "state": state, "image": IMAGE}]}
        self.cluster.require("PATCH", f"{PODS}/{name}/status", {"status": status})
        return name

    def run_in_new_pod(self, monkeypatch):
        pod = self.add_pod()
        monkeypatch.setenv("KFP_POD_NAME", pod["name"])
        monkeypatch.setenv("KFP_POD_UID", pod["uid"])
        return pod

    def remove_pod(self, pod):
        self.cluster.require("DELETE", f"{PODS}/{pod['name']}", gracePeriodSeconds=0)


@pytest.fixture(scope="module")
def logs(cluster):
    with kubelet(cluster) as lines:
        yield lines


@pytest.fixture
def training(cluster, logs, tmp_path, monkeypatch):
    kubeconfig = cluster.write_kubeconfig(tmp_path / "kubeconfig", cluster.token_of(ACCOUNT))
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.delenv("KFP_POD_NAME", raising=False)
    monkeypatch.setattr(lifecycle, "POLL_SECONDS", 0.05)
    with ThreadPoolExecutor() as pool:
        subject = Training(cluster, pool)
        for module in (lifecycle, nodes):
            monkeypatch.setattr(module, "say", lambda text, *_: subject.said.append(text))
        yield subject
        cluster.request("DELETE", subject.path)  # Ends the follower of a test that failed.


@pytest.fixture(scope="module")
def refusing_node(tmp_path_factory):
    """The real torchrun on the job's arguments, with a worker that prints them and exits with 2."""
    folder = tmp_path_factory.mktemp("node")
    (folder / "refuser.py").write_text("import json, sys\nprint(json.dumps(sys.argv[1:]))\nexit(2)")
    trainer = build_train_job("0a", AWKWARD, COMPUTE).spec.trainer
    assert trainer.command == ["torchrun", "-m", "seaglass.cluster.worker"]
    # As the kubelet does.
    expanded = [
        re.sub(r"\$\$|\$\(HOME\)", lambda match: "$" if match[0] == "$$" else "/home", argument)
        for argument in trainer.args
    ]
    command = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += ["-m", "refuser", *expanded]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("gpus", "processes"), [(0, 1), (4, 4)])
def test_the_job_passes_a_strict_dry_run(cluster, gpus, processes):
    job = build_train_job("f" * 64, ARGUMENTS, dataclasses.replace(COMPUTE, gpus=gpus)).to_dict()
    response = cluster.dry_run(job)
    assert response.ok, response.text
    spec = response.json()["spec"]
    runtime = cluster.manifest("TrainingRuntime")
    assert spec["runtimeRef"] == {"kind": runtime["kind"], "name": runtime["metadata"]["name"]}
    assert spec["activeDeadlineSeconds"] == 48 * 3600
    assert (spec["trainer"]["numNodes"], spec["trainer"]["numProcPerNode"]) == (2, processes)
    limits = {"cpu": "8", "memory": "32Gi"} | ({"nvidia.com/gpu": "4"} if gpus else {})
    assert spec["trainer"]["resourcesPerNode"] == {"requests": limits, "limits": limits}
    assert len(f"{job['metadata']['name']}-node-0-999-abcde") <= 63


def test_a_field_of_an_older_trainer_is_refused(cluster):
    job = build_train_job("0a", ARGUMENTS, COMPUTE).to_dict()
    job["spec"]["podSpecOverrides"] = []
    assert 'unknown field "spec.podSpecOverrides"' in cluster.dry_run(job).json()["message"]


def test_arguments_reach_the_worker_as_they_were_given(refusing_node):
    assert json.loads(refusing_node.stdout) == AWKWARD


def test_a_job_is_followed_to_its_end_and_deleted(training, logs):
    outcome = training.follow()
    training.set_condition("Suspended", "Suspended")
    eventually(lambda: training.has_said("is suspended"))
    training.set_condition("Suspended", "Resumed", holds=False)
    first, second = training.add_node(0, RUNNING), training.add_node(1, RUNNING)
    logs[first], logs[second] = [b"step 1", b"not \xff text"], [b"from the second node"]
    eventually(lambda: training.has_said("text"))
    logs[first] += [b"step 1", b"done"]
    training.set_condition("Complete")

    assert outcome.result(PATIENCE_SECONDS) is None
    relayed = [line for line in training.said if not line.startswith(("Node", "TrainJob", "Creat"))]
    assert relayed == ["step 1", "not \ufffd text", "step 1", "done"]
    assert training.said.count("Node 1 is running.") == 1
    assert training.has_said("is resumed")
    eventually(training.is_gone)


def test_the_log_of_a_restarted_node_is_relayed_too(training, logs):
    outcome = training.follow()
    preempted = training.add_node(0, ended(143))
    logs[preempted] = [b"step 1"]
    eventually(lambda: training.has_said("step 1"))
    training.remove_pod({"name": preempted})
    logs[training.add_node(0, RUNNING)] = [b"resuming"]
    training.set_condition("Complete")
    assert outcome.result(PATIENCE_SECONDS) is None
    assert training.has_said("resuming")


def test_a_failure_gives_the_reason_and_the_node(training):
    outcome = training.follow()
    training.add_node(1, ended(137, "OOMKilled", "loading shard 7"))
    training.set_condition("Failed", "ReachedMaxRestarts", "too many restarts")
    error = outcome.exception(PATIENCE_SECONDS)
    assert type(error) is SeaglassError
    assert str(error).splitlines() == [
        f"TrainJob {training.name} failed. ReachedMaxRestarts: too many restarts",
        "Node 1 ended with code 137 (OOMKilled).",
        "loading shard 7",
    ]
    eventually(training.is_gone)


def test_bad_input_ends_the_job_without_waiting_for_restarts(training, refusing_node):
    assert refusing_node.returncode == 1
    outcome = training.follow()
    # The kubelet keeps the last 2048 bytes.
    training.add_node(0, ended(1, message=refusing_node.stderr[-2048:]))
    assert isinstance(outcome.exception(PATIENCE_SECONDS), InputError)
    eventually(training.is_gone)


def test_a_node_that_cannot_start_ends_the_job(training, monkeypatch):
    outcome = training.follow()
    monkeypatch.setattr(nodes, "START_SECONDS", 0.2)
    training.add_node(1, {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}})
    with pytest.raises(SeaglassError, match=r"cannot start.*ImagePullBackOff.*no such image"):
        outcome.result(PATIENCE_SECONDS)
    eventually(training.is_gone)


def test_a_retry_adopts_the_job_and_becomes_its_owner(training, monkeypatch):
    earlier = training.run_in_new_pod(monkeypatch)
    uid = training.leave_behind()["metadata"]["uid"]
    retry = training.run_in_new_pod(monkeypatch)
    outcome = training.follow(until="Following")
    training.remove_pod(earlier)

    metadata = training.read()["metadata"]
    assert metadata["uid"] == uid
    assert [owner["uid"] for owner in metadata["ownerReferences"]] == [retry["uid"]]
    training.set_condition("Complete")
    assert outcome.result(PATIENCE_SECONDS) is None
    eventually(training.is_gone)


def test_a_job_that_finished_unwatched_is_not_run_again(training):
    training.leave_behind()
    training.set_condition("Complete")
    assert training.follow(until="is complete").result(PATIENCE_SECONDS) is None
    assert not training.has_said("Created")


@pytest.mark.parametrize("fault", ["failed", "other image"])
def test_a_job_that_cannot_serve_is_replaced(training, fault):
    if fault == "failed":
        earlier = training.leave_behind()
        training.set_condition("Failed", "DeadlineExceeded")
    else:
        earlier = training.leave_behind(dataclasses.replace(COMPUTE, image="seaglass:old"))
    outcome = training.follow()
    job = training.read()
    assert job["metadata"]["uid"] != earlier["metadata"]["uid"]
    assert job["spec"]["trainer"]["image"] == IMAGE
    training.set_condition("Complete")
    assert outcome.result(PATIENCE_SECONDS) is None


def test_a_new_job_waits_for_the_nodes_of_a_deleted_one(training):
    leftover = training.add_node(0, RUNNING)
    outcome = training.pool.submit(run_train_job, training.key, ARGUMENTS, COMPUTE)
    time.sleep(10 * lifecycle.POLL_SECONDS)
    assert training.is_gone()
    # With no kubelet to confirm it, the pod stays for ever, as on a machine that is lost.
    training.cluster.require("DELETE", f"{PODS}/{leftover}")
    eventually(lambda: training.has_said("Created"))
    training.set_condition("Complete")
    assert outcome.result(PATIENCE_SECONDS) is None


def test_deleting_the_job_fails_the_step_and_its_successor_is_spared(training, monkeypatch):
    monkeypatch.setattr(lifecycle, "POLL_SECONDS", 0.5)
    outcome = training.follow()
    training.cluster.require("DELETE", training.path)
    training.leave_behind()
    with pytest.raises(SeaglassError, match="was deleted before it finished"):
        outcome.result(PATIENCE_SECONDS)
    assert "deletionTimestamp" not in training.read()["metadata"]


def test_an_outage_of_the_api_server_is_waited_out(training, cluster, tmp_path):
    with relay(cluster.port) as (port, outage):
        cluster.write_kubeconfig(tmp_path / "kubeconfig", cluster.token_of(ACCOUNT), port)
        outcome = training.follow()
        outage.set()
        eventually(lambda: training.has_said("does not answer"))
        training.set_condition("Complete")
        outage.clear()
        assert outcome.result(PATIENCE_SECONDS) is None
    eventually(training.is_gone)


def test_an_outage_that_lasts_is_a_failure(training, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(lifecycle, "CLEANUP_SECONDS", 0.2)
    with relay(cluster.port) as (port, outage):
        cluster.write_kubeconfig(tmp_path / "kubeconfig", cluster.token_of(ACCOUNT), port)
        outcome = training.follow()
        outage.set()
        with pytest.raises(SeaglassError, match="does not answer"):
            outcome.result(PATIENCE_SECONDS)
    assert training.has_said("Could not delete")


def test_an_account_without_the_role_is_told_the_fix(training, cluster, tmp_path):
    cluster.write_kubeconfig(tmp_path / "kubeconfig", cluster.token_of("default"))
    with pytest.raises(SeaglassError, match=r"forbidden.*\nApply infra/kubernetes"):
        run_train_job(training.key, ARGUMENTS, COMPUTE)


def test_no_cluster_is_one_message(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    with pytest.raises(SeaglassError, match="needs a cluster"):
        run_train_job("0a", ARGUMENTS, COMPUTE)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_component_leaves_no_job(training, monkeypatch, stop):
    pod = training.run_in_new_pod(monkeypatch)
    program = "from seaglass.cluster.trainjob.lifecycle import run_train_job\n"
    program += "from seaglass.cluster.trainjob.spec import Compute\n"
    program += f"run_train_job({training.key!r}, [], {COMPUTE!r})"
    with subprocess.Popen([sys.executable, "-c", program]) as component:
        try:
            eventually(lambda: not training.is_gone())
        finally:
            os.kill(component.pid, stop)
    if stop == signal.SIGKILL:
        assert not training.is_gone()
        training.remove_pod(pod)
    else:
        assert component.returncode == 143
    eventually(training.is_gone)
