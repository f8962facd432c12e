"""The MLflow model. MLflow stores this file as the model's code and runs it on loading."""

import base64
import binascii
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from seaglass.errors import InputError
from seaglass.inference.bundle import Bundle
from seaglass.inference.model import Model


def _file_content(image: object) -> bytes:
    """MLflow decodes base64 in `dataframe_*` payloads, but not in `inputs` or `instances`.

    No image file is itself valid base64, so the two cannot be confused.
    """
    if not isinstance(image, bytes | bytearray):
        return b""  # A string would be taken for a path on the server.
    try:
        return base64.b64decode(image, validate=True)
    except binascii.Error:
        return bytes(image)


class ServedModel(PythonModel):
    """Takes a column `image` of encoded files, and perhaps a column `source` of their names."""

    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self._model = Model(Bundle(Path(context.artifacts["bundle"])))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> list[dict[str, Any]]:
        threshold = (params or {}).get("threshold", -1)
        names = model_input["source"].tolist() if "source" in model_input else None
        images = [_file_content(image) for image in model_input["image"]]
        try:
            return self._model.predict(images, None if threshold < 0 else threshold, names)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error


set_model(ServedModel())
