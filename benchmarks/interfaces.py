"""The quick commands, the Python interface and HTTP, on small and large inputs."""

import base64
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import requests
from PIL import Image

import seaglass
from benchmarks.contest import OURS, Contest, command
from benchmarks.timing import spread
from seaglass.markdown import table
from seaglass.registry.references import find_version
from seaglass.store import Store
from seaglass.workspace import Workspace

MANY = 200
LARGE_SIZE = (6000, 4000)
REPEATS = 3
START_SECONDS = 60


def tables(contest: Contest) -> Iterator[str]:
    contest.by_seaglass(OURS, {})
    home, name = contest.folder / OURS, contest.job.order.name
    model, run = f"models:/{name}/1", partial(command, home)
    with tempfile.TemporaryDirectory() as folder, _served(home, model) as post:
        scratch = Path(folder)
        inputs = _inputs(contest.dataset, scratch)
        run("export", model, bundle := scratch / "bundle")
        interfaces = {
            "predict, from the registry": lambda own: run("predict", model, *own),
            "predict, from a folder": lambda own: run("predict", bundle, *own),
            "Python, loaded": seaglass.load(bundle).predict,
            "HTTP, started": post,
        }
        rows = [
            [what, *(_seconds(partial(work, own)) for own in inputs.values())]
            for what, work in interfaces.items()
        ]
        yield table([f"{name}, seconds", *inputs], rows)

        def fresh() -> Path:
            return Path(tempfile.mkdtemp(dir=scratch))

        many = scratch / "many"
        commands = {
            "--help": lambda: run("--help"),
            "status": lambda: run("status"),
            "policy": lambda: run("policy", name),
            "export": lambda: run("export", model, fresh()),
            "check, from an empty store": lambda: command(fresh(), "check", contest.dataset),
            "gc --dry-run": lambda: run("gc", "--dry-run"),
            "promote --dry-run": lambda: run("promote", model, "--dry-run"),
            "run, again": lambda: contest.run(OURS, {}),
            "evaluate, again": lambda: run("evaluate", model, contest.dataset),
            "compare, again": lambda: run("compare", model, bundle, "--out", fresh() / "page.html"),
            f"degrade, {MANY} images": lambda: run("degrade", many, fresh(), "--kind", "fog"),
        }
        yield table(
            ["Command", "Seconds"], [[what, _seconds(own)] for what, own in commands.items()]
        )


def _inputs(dataset: Path, scratch: Path) -> dict[str, list[Path]]:
    (scratch / "many").mkdir()
    paths = [
        Path(shutil.copy(path, scratch / "many" / f"{number}.jpg"))
        for number, path in enumerate(sorted(dataset.rglob("*.jpg"))[:MANY])
    ]
    Image.open(paths[0]).resize(LARGE_SIZE).save(large := scratch / "large.jpg", quality=95)
    return {"One image": paths[:1], "One of 24 megapixels": [large], f"{len(paths)} images": paths}


def _seconds(action: Callable[[], object]) -> str:
    seconds = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return spread(seconds)


@contextlib.contextmanager
def _served(home: Path, model: str) -> Iterator[Callable[[Sequence[Path]], None]]:
    """Yields a function that posts files to the model's own server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    source = find_version(model, Workspace(home, Store(home / "store")))[1].source
    serve = f"mlflow models serve --env-manager local --port {port} --model-uri".split()
    programs = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def post(paths: Sequence[Path]) -> None:
        records = [{"image": base64.b64encode(path.read_bytes()).decode()} for path in paths]
        url = f"http://127.0.0.1:{port}/invocations"
        requests.post(url, json={"dataframe_records": records}, timeout=600).raise_for_status()

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*serve, source], env=os.environ | programs, cwd=home, **quiet) as server:
        try:
            for _ in range(START_SECONDS):
                with contextlib.suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/ping", timeout=START_SECONDS)
                    break
                time.sleep(1)
            yield post
        finally:
            server.terminate()
