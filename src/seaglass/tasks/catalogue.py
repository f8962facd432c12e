"""The tasks, by name."""

from seaglass.tasks.classify.task import Classify
from seaglass.tasks.detect.task import Detect
from seaglass.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (Classify(), Detect())}


def natural_task(has_boxes: bool) -> Task:
    return next(task for task in TASKS.values() if task.uses_boxes == has_boxes)
