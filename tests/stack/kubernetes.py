"""A real kube-apiserver on loopback, with RBAC and the garbage collector, but no node."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from ruamel.yaml import YAML

from tests.services import LOOPBACK, find_program, free_ports, running, wait_until
from tests.stack.trainer_schemas import KINDS, definition

INFRA = Path(__file__).parents[2] / "infra"
NAMESPACE = "harbour"
IMAGE = "registry.example/seaglass:1"
ACCOUNT = "pipeline-runner"
STRICT = {"fieldValidation": "Strict"}
DRY_RUN = STRICT | {"dryRun": "All"}
CLUSTER_WIDE = {"CustomResourceDefinition", "Namespace", "Node", "SubjectAccessReview"}


def resource(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


@dataclass
class Cluster:
    """Its requests are an administrator's."""

    folder: Path
    port: int
    token: str
    manifests: list[dict] = field(default_factory=list)

    @property
    def certificate(self):
        return self.folder / "apiserver.crt"

    def request(self, method, path, body=None, **parameters):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method,
                f"https://{LOOPBACK}:{self.port}{path}",
                params=parameters,
                json=body,
                headers={"Authorization": f"Bearer {self.token}", "Content-Type": kind},
                verify=str(self.certificate),
                timeout=30,
            )

    def require(self, method, path, body=None, **parameters):
        response = self.request(method, path, body, **parameters)
        assert response.ok, response.text
        return response.json()

    def create(self, manifest):
        return self.require("POST", collection_of(manifest), manifest, **STRICT)

    def dry_run(self, manifest):
        """As a new object, so that it does not matter whether one of its name exists."""
        renamed = manifest | {"metadata": manifest["metadata"] | {"name": "dry-run"}}
        return self.request("POST", collection_of(manifest), renamed, **DRY_RUN)

    def manifest(self, kind):
        [found] = [manifest for manifest in self.manifests if manifest["kind"] == kind]
        return json.loads(json.dumps(found))

    def node_pod(self):
        """The template of a training node's pod."""
        [job] = self.manifest("TrainingRuntime")["spec"]["template"]["spec"]["replicatedJobs"]
        return job["template"]["spec"]["template"]

    def token_of(self, account):
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"
        return self.require("POST", path, {"spec": {}})["status"]["token"]

    def write_kubeconfig(self, path, token, port=None):
        server = {
            "server": f"https://{LOOPBACK}:{port or self.port}",
            "certificate-authority": str(self.certificate),
        }
        context = {"cluster": "test", "user": "test", "namespace": NAMESPACE}
        settings = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
        }
        path.write_text(json.dumps(settings))
        return path


def collection_of(manifest):
    version, kind = manifest["apiVersion"], manifest["kind"]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    scope = "" if kind in CLUSTER_WIDE else f"/namespaces/{NAMESPACE}"
    plural = f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"
    return f"{root}{scope}/{plural.lower()}"


def build_overlay(folder):
    """The overlay that docs/infrastructure.md shows."""
    settings = {
        "seaglass": "SEAGLASS_STORE=s3://ships/store",
        "seaglass-mlflow": "MLFLOW_ARTIFACTS_DESTINATION=s3://ships/mlflow",
    }
    name, tag = IMAGE.split(":")
    overlay = {
        "namespace": NAMESPACE,
        "resources": [os.path.relpath(INFRA / "kubernetes", folder)],
        "images": [{"name": "seaglass", "newName": name, "newTag": tag}],
        "configMapGenerator": [
            {"name": name, "behavior": "merge", "literals": [literal]}
            for name, literal in settings.items()
        ],
    }
    folder.mkdir()
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    text = subprocess.check_output([find_program("kustomize"), "build", folder], text=True)
    return list(YAML(typ="safe").load_all(text))


def _flags(program, options):
    return [find_program(program), *(f"--{name}={value}" for name, value in options.items())]


@contextmanager
def start_cluster(folder):
    port, client_port, peer_port = free_ports(3)
    cluster = Cluster(folder, port, secrets.token_hex())
    (folder / "tokens.csv").write_text(f"{cluster.token},admin,admin,system:masters\n")
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "accounts.key").write_bytes(key)
    clients, peers = f"http://{LOOPBACK}:{client_port}", f"http://{LOOPBACK}:{peer_port}"
    etcd = {
        "data-dir": "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api_server = {
        "etcd-servers": clients,
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "endpoint-reconciler-type": "none",  # It refuses a loopback address.
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": "tokens.csv",
        "anonymous-auth": "false",
        "authorization-mode": "RBAC",
        "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
        "service-account-issuer": "seaglass-tests",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-cluster-ip-range": "10.0.0.0/24",
        "kubelet-preferred-address-types": "InternalIP",
    }
    collector = {
        "kubeconfig": cluster.write_kubeconfig(folder / "admin.json", cluster.token),
        "controllers": "garbagecollector",
        "leader-elect": "false",
        "secure-port": 0,
    }

    def answers(path):
        with suppress(OSError):
            return cluster.request("GET", path).ok
        return False

    with ExitStack() as stack:

        def start(program, options):
            log = folder / f"{program}.log"
            return stack.enter_context(running(_flags(program, options), log, cwd=folder)), log

        start("etcd", etcd)
        server, log = start("kube-apiserver", api_server)
        wait_until(lambda: answers("/readyz"), server, log)
        for kind in KINDS:
            cluster.create(definition(kind))
        wait_until(lambda: answers("/apis/trainer.kubeflow.org/v1alpha1/trainjobs"), server, log)
        # After the definitions, since it looks for new kinds only twice a minute.
        start("kube-controller-manager", collector)
        _furnish(cluster)
        yield cluster


def _furnish(cluster):
    namespace = resource("Namespace", NAMESPACE)
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.create(namespace)
    for account in ("default", ACCOUNT):
        cluster.create(resource("ServiceAccount", account))
    cluster.manifests = build_overlay(cluster.folder / "overlay")
    for manifest in cluster.manifests:
        cluster.create(manifest)
