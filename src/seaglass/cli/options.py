"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...", help="Folders, label files, archives, s3:// prefixes or .dvc files."
    ),
]
Model = Annotated[
    str, Argument(metavar="MODEL", help="models:/NAME@champion, models:/NAME/3 or a bundle folder.")
]
TaskName = Annotated[
    str | None, Option("--task", help="classify or detect. Found from the data if not given.")
]
RecipeFile = Annotated[Path | None, Option("--recipe", help="A YAML file of settings.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, such as train.epochs=5. Repeatable."),
]
Name = Annotated[str | None, Option("--name", help="The registered model's name.")]
Promote = Annotated[
    bool | None,
    Option(
        "--promote/--no-promote",
        help="Move the champion if the gate passes. On by default in the embedded registry only.",
        show_default=False,
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Revision = Annotated[
    str | None, Option("--rev", help="The git revision at which to read a .dvc file.")
]

SUITES = (
    "For a classifier: branches, pruning, transformers, cnn, fusion, baselines or cascade. "
    "For a detector: detector. Or a YAML list of recipe overrides."
)
Suite = Annotated[str | None, Option("--suite", help=SUITES)]
Seeds = Annotated[
    int | None, Option("--seeds", help="How often to train each variant; once if not given.")
]


def suite_choices(suite: str | None, seeds: int | None) -> dict[str, object]:
    choices = {"ablate.suite": suite, "ablate.seeds": seeds}
    return {key: value for key, value in choices.items() if value is not None}
