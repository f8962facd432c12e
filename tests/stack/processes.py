"""Work in other processes: a fresh command line, or a fork that is spared the imports."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager

import pytest
import requests

from tests.conftest import Reply

PASSWORD = "harbour-master-key"
TRAINED_NAME = "harbour"
TRAINING = (
    *("--set", "profile=cpu", "--set", "model.preset=tiny"),
    *("--set", "train.steps=60", "--set", "train.rounds=1"),
)
PATIENCE_SECONDS = 120
FORK = multiprocessing.get_context("fork")


def seaglass(*arguments):
    command = [sys.executable, "-m", "seaglass", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    return Reply(process.returncode, process.stdout, process.stderr)


def in_forks(*jobs):
    """Run the jobs at once, each with a home of its own. One that dies gives its exit code."""
    with tempfile.TemporaryDirectory() as homes:
        children = []
        for index, job in enumerate(jobs):
            receiver, sender = FORK.Pipe(duplex=False)
            child = FORK.Process(target=_work, args=(job, f"{homes}/{index}", sender))
            child.start()
            sender.close()
            children.append((child, receiver))
        try:
            return [_result(child, receiver) for child, receiver in children]
        finally:
            for child, receiver in children:
                child.kill()
                child.join()
                receiver.close()


def _work(job, home, sender):
    os.environ["SEAGLASS_HOME"] = home
    try:
        sender.send((job(), None))
    except Exception:  # noqa: BLE001
        sender.send((None, traceback.format_exc()))


def _result(child, receiver):
    assert receiver.poll(PATIENCE_SECONDS), "The process hangs."
    try:
        result, failure = receiver.recv()
    except EOFError:
        child.join()
        return child.exitcode
    assert failure is None, failure
    return result


@contextmanager
def around_writes(before=None, after=None):
    """Call the hooks with every request that changes the MLflow server."""
    send = requests.Session.send

    def send_with_hooks(session, request, **options):
        writes = request.method != "GET" and not request.path_url.endswith("/search")
        if writes and before:
            before(request)
        response = send(session, request, **options)
        if writes and after:
            after(request)
        return response

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests.Session, "send", send_with_hooks)
        yield


def is_claim(request):
    return request.path_url.endswith("/log-parameter") and b"claim" in request.body


def moves_alias(request):
    return request.method == "POST" and request.path_url.endswith("/alias")
