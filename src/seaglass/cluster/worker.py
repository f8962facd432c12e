"""What torchrun runs in each process of a cluster's training. Its argument is the order's URI."""

import sys

from seaglass.cluster.orders import working_on
from seaglass.errors import SeaglassError


def main(order: str) -> None:
    try:
        with working_on(order) as job:
            job.train()
    except SeaglassError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
