"""From the recipe's `ablate.suite` to a suite whose every variant is known to be valid."""

from pathlib import Path

from seaglass.ablation.papers import SUITES
from seaglass.ablation.suites import VariantSuite
from seaglass.ablation.variation import vary
from seaglass.errors import InputError
from seaglass.recipe import Recipe
from seaglass.tasks.task import Task
from seaglass.texts import parse_yaml, read_text


def choose_suite(task: Task, recipe: Recipe) -> VariantSuite | None:
    chosen = recipe.ablate.suite
    if chosen is None:
        return None
    fitting = ", ".join(name for name, own in SUITES.items() if own.task == task.name)
    if not isinstance(chosen, str):
        suite = VariantSuite.of("custom", chosen, "ablate.suite")
    elif chosen in SUITES:
        suite = SUITES[chosen]
    elif (path := Path(chosen).expanduser()).is_file():
        suite = VariantSuite.of(path.stem, read_entries(path), str(path))
    else:
        raise InputError(f"There is no suite or file {chosen}. A {task.noun} has {fitting}.")
    if suite.task not in (None, task.name):
        raise InputError(f"The suite {suite.name} is not for a {task.noun}, which has {fitting}.")
    for variant in suite.variants:
        vary(task, recipe, variant)
    return suite


def read_entries(path: Path) -> object:
    return parse_yaml(read_text(path), str(path))
