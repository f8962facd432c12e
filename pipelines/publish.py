"""Compile both pipelines for an image and, given a host, publish them there."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from kfp.compiler import Compiler

from seaglass.cluster.kubeflow import Kubeflow
from seaglass.errors import SeaglassError


def publish(
    image: Annotated[str, typer.Option(help="Built from components/Dockerfile, and pushed.")],
    host: Annotated[str | None, typer.Option(help="Kubeflow Pipelines' URL.")] = None,
    namespace: Annotated[str | None, typer.Option(help="On a server with several users.")] = None,
    out: Annotated[Path, typer.Option(help="For the compiled files.")] = Path("dist"),
) -> None:
    os.environ["SEAGLASS_IMAGE"] = image  # Components take their image when they are imported.
    from pipelines.ablate import ablate
    from pipelines.retrain import retrain

    out.mkdir(parents=True, exist_ok=True)
    for pipeline in (retrain, ablate):
        package = out / f"{pipeline.name}.yaml"
        Compiler().compile(pipeline, str(package))
        print(package)
        if host:
            with Kubeflow.connected(host, namespace or None) as kubeflow:
                kubeflow.publish(pipeline.name, package)


if __name__ == "__main__":
    try:
        typer.run(publish)
    except SeaglassError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
