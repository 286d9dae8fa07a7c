"""`drysim experiment`, `train`, `evaluate` and `predict`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.cli.output import JsonOption, print_json, print_notes, print_table
from drysim.cli.progress_display import live_progress

TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help="moisture, colour or readiness.")]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="An experiment folder.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
InnerFoldsOption = Annotated[
    int, typer.Option(help="Folds of the nested cross-validation, for stopping and intervals.")
]
TargetRatioOption = Annotated[
    float | None, typer.Option(help="For moisture: the target as M / M0.  [default: 0.1]")
]
TargetWbOption = Annotated[
    float | None, typer.Option(help="For moisture: the target on a wet basis, as in 0.15.")
]
EndOption = Annotated[
    float | None, typer.Option(help="For colour: when drying will end.  [default: as in training]")
]
MaxDeltaEOption = Annotated[
    float | None, typer.Option(help="For colour: say when this change is reached.")
]
_MODEL_HELP = "default, paper or another, with any options: paper:units=16,heads=2."
_MOST_ROWS = 24


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def experiment(folder: FolderArgument, as_json: JsonOption = False) -> None:
    """Check an experiment folder, measure its photos, and list what it holds."""
    from drysim.ml.experiment import read_experiment

    with live_progress() as progress:
        summary = read_experiment(folder, progress=progress).summary()
    if as_json:
        return print_json(summary)
    header = [key.replace("_", " ").capitalize() for key in summary["batches"][0]]
    rows = [list(map(str, batch.values())) for batch in summary["batches"]]
    print_table(header, rows, summary["name"] + " (simulated)" * summary["simulated"])
    print_notes(summary["notes"])


def train(
    task: TaskArgument,
    folder: FolderArgument,
    out: Annotated[
        Path | None, typer.Option(help="The model's file.  [default: TASK.safetensors]")
    ] = None,
    model: Annotated[str, typer.Option(help=_MODEL_HELP)] = "default",
    seed: int = 0,
    inner_folds: InnerFoldsOption = 3,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a model on all of an experiment. Run it again to resume after an interruption."""
    from drysim import ml
    from drysim.ml.registry import get_task
    from drysim.ml.storage import MODEL_FILE, check_storable
    from drysim.report.ml.text import model_lines

    out = out or Path(f"{get_task(task).name}.safetensors")
    check_storable(task, model)
    MODEL_FILE.kind.check(out)
    with live_progress() as progress:
        data = ml.read_experiment(folder, progress=progress)
        options: dict[str, Any] = {"seed": seed, "inner_folds": inner_folds, "device": device}
        trained = ml.train(task, data, model, progress=progress, **options)
    ml.save_model(trained, out)
    if as_json:
        return print_json(trained.summary() | {"file": str(out)})
    print("\n".join([*model_lines(trained), f"Wrote {out}"]))
    print_notes([*data.notes, *trained.about["notes"]])


def evaluate(
    task: TaskArgument,
    folder: FolderArgument,
    split: Annotated[str, typer.Option(help="What is left out: batch or condition.")] = "batch",
    model: Annotated[
        list[str] | None,
        typer.Option(help=f"{_MODEL_HELP} Repeat it.  [default: default, paper, plain baselines]"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Repeat all with so many seeds.")] = 1,
    folds: Annotated[
        int | None, typer.Option(help="[default: up to 4 by batch, and 10 by condition]")
    ] = None,
    groups_out: Annotated[int | None, typer.Option(help="Leave out so many at a time.")] = None,
    train_groups: Annotated[int | None, typer.Option(help="Train on only so many.")] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this other experiment, and train on all of DIR.")
    ] = None,
    inner_folds: InnerFoldsOption = 3,
    out: Annotated[
        Path | None, typer.Option(help="The report's folder.  [default: NAME-TASK-SPLIT]")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write the report, or only print.")] = True,
    device: DeviceOption = "auto",
    workers: Annotated[
        int | None, typer.Option(help="Local processes.  [default: one a core, with Dask]")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score models on batches or conditions that they never saw."""
    from drysim import ml
    from drysim.io.output import check_folder
    from drysim.ml.registry import get_task
    from drysim.report.ml import text
    from drysim.report.ml.evaluation_page import KIND, write_evaluation

    name = f"{folder.resolve().name}-{get_task(task).name}-{'test' if test else split.lower()}"
    out = out or Path(name)
    if report:
        out = check_folder(out, KIND)
    with live_progress() as progress:
        result = ml.evaluate(
            task,
            folder,
            split=split,
            models=model,
            seeds=seeds,
            folds=folds,
            groups_out=groups_out,
            train_groups=train_groups,
            test=test,
            inner_folds=inner_folds,
            device=device,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if report:
        write_evaluation(result, out)
    if as_json:
        return print_json(result.summary())
    print("\n".join(text.evaluation_lines(result)))
    for trial in result.trials:
        print_table(*text.score_table(result, trial), trial.capitalize())
    print_notes(result.notes)
    if report:
        print(f"Wrote {out / 'report.html'}")


def predict(
    model: Annotated[Path, typer.Argument(help="A file from 'drysim train'.")],
    folder: FolderArgument,
    out: Annotated[
        Path | None, typer.Option(help="A CSV file for every piece's whole curve.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML page with the curves.")] = None,
    batch: Annotated[list[str] | None, typer.Option(help="Only this batch. Repeat it.")] = None,
    until_min: Annotated[
        float | None, typer.Option(min=0, help="Use no photo later than this.")
    ] = None,
    target_moisture_ratio: TargetRatioOption = None,
    target_moisture_wb: TargetWbOption = None,
    end_min: EndOption = None,
    max_delta_e: MaxDeltaEOption = None,
    as_json: JsonOption = False,
) -> None:
    """Predict for each piece of an experiment, with 90 % intervals. No weighing is read."""
    from drysim import ml
    from drysim.ml.prediction import PREDICTION_FILE
    from drysim.report.ml import text

    if out:
        PREDICTION_FILE.check(out, [model])
    if report:
        from drysim.report.kit.page import PAGE_FILE

        PAGE_FILE.check(report, [model])
    trained = ml.load_model(model)
    with live_progress() as progress:
        data = ml.read_experiment(folder, progress=progress)
        data = data.select(batch=batch) if batch else data
        result = trained.predict(
            data,
            until_s=None if until_min is None else 60 * until_min,
            progress=progress,
            **given(
                target_moisture_ratio=target_moisture_ratio,
                target_moisture_wb=target_moisture_wb,
                end_min=end_min,
                max_delta_e=max_delta_e,
            ),
        )
    if out:
        result.save(out)
    if report:
        from drysim.report.ml.prediction_page import write_prediction

        write_prediction(trained, data, result, report)
    if as_json:
        pieces = json.loads(result.outlook.to_json(orient="records"))
        return print_json({"task": trained.task.name, "pieces": pieces, "notes": result.notes})
    header, rows = text.outlook_table(result.outlook, trained.horizon)
    print_table(header, rows[:_MOST_ROWS], f"{trained.task.label}, with 90 % intervals")
    if len(rows) > _MOST_ROWS:
        print(f"And {len(rows) - _MOST_ROWS} more pieces; --out, --report and --json give all.")
    print_notes([*data.notes, *result.notes])
    for path in filter(None, (out, report)):
        print(f"Wrote {path}")
