"""Two torchrun nodes on loopback, each with one process."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.services import LOOPBACK, free_ports, running

PATIENCE_SECONDS = 300


@contextmanager
def two_nodes(folder, *arguments):
    """Yields the nodes' agents. Node N has its home in `folder`, and logs to N.log there."""
    folder.mkdir(exist_ok=True)
    [port] = free_ports(1)
    with ExitStack() as stack:
        agents = []
        for node in range(2):
            command = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
            command += [f"--node-rank={node}", f"--master-addr={LOOPBACK}", f"--master-port={port}"]
            environment = os.environ | {
                "SEAGLASS_HOME": str(folder / f"home-{node}"),
                "GLOO_SOCKET_IFNAME": "lo",
            }
            options = {"env": environment, "cwd": Path(__file__).parents[1]}
            log = folder / f"{node}.log"
            agents.append(stack.enter_context(running([*command, *arguments], log, **options)))
        yield agents


def logs(folder):
    return "\n".join(path.read_text() for path in sorted(folder.glob("*.log")))


def run_on_two_nodes(folder, *arguments):
    with two_nodes(folder, *arguments) as agents:
        assert [agent.wait(PATIENCE_SECONDS) for agent in agents] == [0, 0], logs(folder)
    return logs(folder)
