"""The tasks by name. Each is the `TASK` of its package's `task.py`, loaded on first use."""

from functools import cache
from importlib import import_module

from drysim.checks import check_choice
from drysim.extras import require_extra
from drysim.ml.task import Task

TASKS = ("moisture", "colour", "readiness")


@cache
def get_task(name: str) -> Task:
    name = check_choice("task", str(name).strip().lower().replace("color", "colour"), TASKS)
    require_extra("ml", f"A {name} model")
    return import_module(f"drysim.ml.{name}.task").TASK
