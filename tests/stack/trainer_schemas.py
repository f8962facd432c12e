"""Trainer's custom resources, defined from its typed models.

They know every field, its type and whether it is required, but none of Trainer's own rules.
"""

import types
import typing
from datetime import datetime

from kubeflow_trainer_api import models
from pydantic import BaseModel

GROUP = "trainer.kubeflow.org"
KINDS = {
    "TrainJob": models.TrainerV1alpha1TrainJob,
    "TrainingRuntime": models.TrainerV1alpha1TrainingRuntime,
}
SCALARS = {str: "string", bytes: "string", datetime: "string", int: "integer", bool: "boolean"}


def definition(kind):
    schema = _schema(KINDS[kind])
    schema["properties"]["metadata"] = {"type": "object"}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    version |= {"schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}}
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        },
    }


def _schema(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        return _schema(arguments[0])
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict and arguments[1] is typing.Any:
        return {"type": "object"}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if not issubclass(annotation, BaseModel):
        return {"type": SCALARS[annotation]}
    if "actual_instance" in annotation.model_fields:  # A quantity or a port.
        return {"x-kubernetes-int-or-string": True}
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    return {
        "type": "object",
        "properties": {name: _schema(field.annotation) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.is_required()],
    }
