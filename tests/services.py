"""Fixtures that run real servers on loopback. scripts/install-services.sh installs them."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

PROGRAMS = Path(__file__).parent.parent / ".tools" / "services" / "bin"
LOOPBACK = "127.0.0.1"
ACCESS_KEY = "seaglass-test-access"
SECRET_KEY = "seaglass-test-secret"
REGION = "us-east-1"
START_SECONDS = 90
STOP_SECONDS = 15
POLL_SECONDS = 0.1
NOBODY = 65534
DATABASE_USER = "seaglass"
SEAWEED_PORTS = [
    f"{server}.{port}"
    for server in ("master", "volume", "filer", "s3")
    for port in ("port", "port.grpc")
]


def find_program(name: str) -> str:
    if found := shutil.which(name, path=PROGRAMS) or shutil.which(name):
        return found
    reason = f"{name} is not installed: run scripts/install-services.sh"
    if os.environ.get("REQUIRE_SERVICES"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]


def point_at(endpoint: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """Replace the developer's own AWS settings, so that no test can reach a real account."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    monkeypatch.setenv("AWS_DEFAULT_REGION", REGION)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(PROGRAMS / "no-such-file"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(PROGRAMS / "no-such-file"))
    monkeypatch.setenv("no_proxy", LOOPBACK)


@contextmanager
def running(
    command: Sequence[object], log: Path, stop: int = signal.SIGKILL, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A server in a process group of its own, so that its workers end with it."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            [str(part) for part in command],
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **options,
        )
    try:
        yield server
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(server.pid, stop)
            server.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def wait_until(ready: Callable[[], bool], server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if ready():
            return
        time.sleep(POLL_SECONDS)
    pytest.fail(f"The server did not start:\n{log.read_text(errors='replace')}")


def listens(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection((LOOPBACK, port)):
        return True
    return False


def answers(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(url, timeout=START_SECONDS):
        return True
    return False


def plain_environment() -> dict[str, str]:
    """Without the developer's own settings for any service."""
    prefixes = ("AWS_", "MLFLOW_", "PG", "SEAGLASS_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return kept | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def wait_until_writable(endpoint: str) -> None:
    """After its first write, SeaweedFS 4.18 holds all others until it is fifteen seconds old.

    A second write here keeps that pause out of the tests.
    """
    import boto3

    with pytest.MonkeyPatch.context() as monkeypatch:
        point_at(endpoint, monkeypatch)
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket="ready")
        for key in ("first", "second"):
            client.put_object(Bucket="ready", Key=key, Body=b"ready")


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    weed = find_program("weed")
    folder = tmp_path_factory.mktemp("seaweedfs")
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "List", "Tagging", "Write"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    # Each bucket takes seven volumes unless told otherwise.
    (folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")
    ports = dict(zip(SEAWEED_PORTS, free_ports(len(SEAWEED_PORTS)), strict=True))
    options = {
        **ports,
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 1000,
        "volume.minFreeSpace": "100MiB",
        "filer": "true",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
    log = folder / "server.log"
    with running(command, log, cwd=folder, env=plain_environment()) as server:
        wait_until(lambda: listens(ports["s3.port"]), server, log)
        wait_until_writable(endpoint)
        yield endpoint
    shutil.rmtree(folder, ignore_errors=True)
    for name, port in ports.items():
        # No option moves these sockets.
        Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


@pytest.fixture
def s3_url(s3_endpoint: str, monkeypatch: pytest.MonkeyPatch) -> str:
    """A new, empty bucket, with the AWS_* variables set to reach it."""
    import boto3

    point_at(s3_endpoint, monkeypatch)
    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


def _within_reach(programs: Path, folder: Path) -> Path:
    """PostgreSQL's programs, installed again in the folder if only root can read them.

    A copy would not do: they hold the paths that they were installed at.
    """
    if all(parent.stat().st_mode & stat.S_IXOTH for parent in [programs, *programs.parents]):
        return programs
    version = subprocess.check_output([programs / "initdb", "--version"], text=True).split()[2]
    command = [find_program("micromamba"), "create", "--yes", "--quiet", "--prefix", folder / "own"]
    command += ["--override-channels", "--channel", "conda-forge", f"postgresql=={version}"]
    subprocess.run(command, check=True)
    return folder / "own" / "bin"


@pytest.fixture(scope="session")
def postgres_url() -> Iterator[str]:
    import psycopg2

    programs = Path(find_program("initdb")).resolve().parent
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="seaglass-postgres-") as scratch:
        folder = Path(scratch)
        options: dict[str, Any] = {"cwd": folder, "env": plain_environment() | {"TZ": "GMT"}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            programs = _within_reach(programs, folder)
            os.chown(folder, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        password = uuid.uuid4().hex
        (folder / "password").write_text(password)
        create = [programs / "initdb", "--pgdata=data", f"--username={DATABASE_USER}", "--no-sync"]
        create += ["--auth=scram-sha-256", "--pwfile=password", "--no-locale", "--encoding=UTF8"]
        subprocess.run(create, check=True, **options)

        [port] = free_ports(1)
        url = f"postgresql://{DATABASE_USER}:{password}@{LOOPBACK}:{port}/postgres"

        def accepts() -> bool:
            with suppress(psycopg2.OperationalError):
                psycopg2.connect(url).close()
                return True
            return False

        # No Unix socket, and no fsync.
        command = [programs / "postgres", "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
        log = folder / "server.log"
        with running(command, log, stop=signal.SIGINT, **options) as server:
            wait_until(accepts, server, log)
            yield url.replace("postgresql:", "postgresql+psycopg2:")


@pytest.fixture(scope="session")
def mlflow_url(postgres_url: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """It serves artifacts too.

    One worker's threads let racing requests meet in the database. With more workers, every request
    on an open connection takes some 40 ms.
    """
    folder = tmp_path_factory.mktemp("mlflow")
    [port] = free_ports(1)
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", port]
    command += ["--workers", 1, "--artifacts-destination", folder / "artifacts"]
    environment = plain_environment() | {
        "MLFLOW_BACKEND_STORE_URI": postgres_url,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    url, log = f"http://{LOOPBACK}:{port}", folder / "server.log"
    with running(command, log, stop=signal.SIGTERM, cwd=folder, env=environment) as server:
        wait_until(lambda: answers(f"{url}/health"), server, log)
        yield url


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """A Kubernetes API server, with infra/kubernetes applied."""
    from tests.stack.kubernetes import start_cluster

    with start_cluster(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started
