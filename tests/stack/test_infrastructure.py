"""The kustomize base on a real API server, and the compose file as Compose reads it."""

import json
import shutil
import subprocess

import pytest

from tests.services import LOOPBACK, find_program, plain_environment
from tests.stack.kubernetes import ACCOUNT, IMAGE, INFRA, NAMESPACE, resource

VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
RESOURCES = {
    "trainer.kubeflow.org": ("trainjobs", "trainjobs/status", "trainingruntimes"),
    "": ("pods", "pods/log", "pods/exec", "secrets", "configmaps"),
    "apps": ("deployments",),
}


def pods_of(cluster):
    mlflow = cluster.manifest("Deployment")["spec"]["template"]
    return [resource("Pod", "pod", spec=pod["spec"]) for pod in (mlflow, cluster.node_pod())]


def permissions_of(cluster, account):
    def is_allowed(group, name, verb):
        kind, _, part = name.partition("/")
        action = {"namespace": NAMESPACE, "group": group, "verb": verb}
        action |= {"resource": kind, "subresource": part}
        user = f"system:serviceaccount:{NAMESPACE}:{account}"
        question = {"user": user, "resourceAttributes": action}
        review = resource("SubjectAccessReview", "", "authorization.k8s.io/v1", spec=question)
        return cluster.create(review)["status"]["allowed"]

    return {
        f"{verb} {name}"
        for group, names in RESOURCES.items()
        for name in names
        for verb in VERBS
        if is_allowed(group, name, verb)
    }


def test_every_manifest_passes_a_strict_dry_run_without_a_warning(cluster):
    assert len(cluster.manifests) == 8
    for manifest in cluster.manifests:
        response = cluster.dry_run(manifest)
        assert response.ok, response.text
        assert "Warning" not in response.headers


def test_the_runtime_holds_a_valid_job(cluster):
    """The runtime's own schema knows the fields of a Job, but not its rules."""
    [job] = cluster.manifest("TrainingRuntime")["spec"]["template"]["spec"]["replicatedJobs"]
    spec = job["template"]["spec"] | {"completionMode": "Indexed", "completions": 2}
    response = cluster.dry_run(resource("Job", "node", "batch/v1", spec=spec))
    assert response.ok, response.text


def test_the_pods_meet_the_restricted_level_which_is_enforced(cluster):
    for pod in pods_of(cluster):
        response = cluster.dry_run(pod)
        assert response.ok, response.text
        del pod["spec"]["securityContext"]["runAsNonRoot"]
        assert "violates PodSecurity" in cluster.dry_run(pod).text


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [("Deployment", "livenessProbe", "livenesProbe"), ("TrainingRuntime", "medium", "meduim")],
)
def test_a_misspelt_field_is_refused(cluster, kind, right, wrong):
    misspelt = json.loads(json.dumps(cluster.manifest(kind)).replace(right, wrong))
    response = cluster.dry_run(misspelt)
    assert response.status_code == 400
    assert "unknown field" in response.text
    assert wrong in response.text


def test_an_overlay_reaches_both_pods_and_keeps_the_name_that_pipelines_use(cluster):
    maps = {each["metadata"]["name"]: each["data"] for each in cluster.manifests if "data" in each}
    assert maps["seaglass"] == {
        "AWS_DEFAULT_REGION": "us-east-1",
        "MLFLOW_TRACKING_URI": "http://seaglass-mlflow:5000",
        "SEAGLASS_STORE": "s3://ships/store",
    }
    for pod in pods_of(cluster):
        [container] = pod["spec"]["containers"]
        assert container["image"] == IMAGE
        sources = [each["configMapRef"] for each in container["envFrom"] if "configMapRef" in each]
        assert {source["name"] for source in sources} <= set(maps)


def test_training_nodes_do_not_get_the_database(cluster):
    assert "seaglass-mlflow" not in json.dumps(cluster.node_pod())
    assert "Secret" not in [manifest["kind"] for manifest in cluster.manifests]


def test_the_role_allows_only_what_following_a_job_takes(cluster):
    assert permissions_of(cluster, ACCOUNT) == {
        *(f"{verb} trainjobs" for verb in ("create", "get", "patch", "delete")),
        "list pods",
        "get pods/log",
    }


def read_compose_file(folder):
    (folder / "infra").mkdir(exist_ok=True)
    path = shutil.copy(INFRA / "compose.yaml", folder / "infra")
    command = [find_program("docker-compose"), "--file", path, "config", "--format", "json"]
    environment = {"PATH": plain_environment()["PATH"], "HOME": str(folder)}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_compose_has_no_default_password(tmp_path):
    reply = read_compose_file(tmp_path)
    assert reply.returncode != 0
    assert "run make infra/.env" in reply.stderr


def test_compose_takes_generated_passwords_and_publishes_on_loopback_only(tmp_path):
    (tmp_path / "infra").mkdir()
    make = ["make", "--quiet", "--file", INFRA.parent / "Makefile", "infra/.env"]
    subprocess.run(make, cwd=tmp_path, check=True)
    generated = tmp_path / "infra" / ".env"
    assert generated.stat().st_mode & 0o077 == 0
    passwords = dict(line.split("=") for line in generated.read_text().split())
    assert len(set(passwords.values())) == 3

    services = json.loads(read_compose_file(tmp_path).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == [LOOPBACK, LOOPBACK]
    mlflow = services["mlflow"]["environment"]
    assert passwords["POSTGRES_PASSWORD"] in mlflow["MLFLOW_BACKEND_STORE_URI"]
    assert services["s3"]["environment"]["AWS_SECRET_ACCESS_KEY"] == passwords["S3_SECRET_KEY"]
