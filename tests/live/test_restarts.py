"""No line is lost or doubled, however a watch ends."""

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from drysim import InputError, ml

TARGET = {"target_moisture_ratio": 0.5}


@pytest.fixture(scope="module")
def by_clock(training):
    """A quick model, whose pieces reach `TARGET` half way."""
    return ml.train("moisture", training, "prior", inner_folds=2)


def test_a_file_cut_anywhere_is_completed_to_the_same_bytes(oven, by_clock):
    oven.put(0, 1, 20, 24)
    (oven.folder / "simulated_000002min.jpg").write_bytes(b"never whole")
    list(oven.watch(by_clock, **TARGET))
    whole = oven.out.read_bytes()
    assert [line["piece"] for line in oven.lines("ready")] == ["p01", "p02", "p03"]
    assert len(oven.lines("skipped")) == 1
    ends = np.cumsum([len(line) for line in whole.splitlines(keepends=True)])
    for size in (0, 9, *ends[2:], *(ends[::3] - 1), *(ends[1::3] - 20)):
        oven.out.write_bytes(whole[:size])
        again = list(oven.watch(by_clock, **TARGET))
        assert oven.out.read_bytes() == whole, size
        assert len(again) == len(ends) - whole[:size].count(b"\n")


def test_a_restart_takes_in_what_came_meanwhile(oven, models):
    oven.put(0, 2, 3)
    list(oven.watch(models.values()))
    oven.put(1, 4)
    late, new = (line for line in oven.watch(models.values()) if line["event"] == "update")
    assert [(line["photo_time_s"], line["late"]) for line in (late, new)] == [(30, 1), (120, 0)]
    for model in models.values():
        oven.assert_as_offline(late, model, until_s=90)
        oven.assert_as_offline(new, model)


def test_ready_is_announced_once_though_the_forecast_wavers(oven, model_files, monkeypatch):
    model = ml.load_model(model_files["readiness"])
    outlook = model.outlook

    def wavering(experiment):
        rows = outlook(experiment)
        return rows.assign(ready=(rows["time_s"] % 60 == 30) & (rows["piece"] != "p02"))

    monkeypatch.setattr(model, "outlook", wavering)
    for turns in ((0, 1, 2), (3, 4)):
        oven.put(*turns)
        list(oven.watch(model))
    announced = [(line["piece"], line["time_s"]) for line in oven.lines("ready")]
    assert announced == [("p01", 30), ("p03", 30)]
    assert [line["pieces"][0]["ready"] for line in oven.lines("update")] == [0, 1, 1, 1, 1]


def test_it_ends_when_all_are_ready_and_after_a_restart_too(oven, by_clock):
    oven.put(0, 1, 20, 24)
    options = {"once": False, "until_ready": True, **TARGET}
    lines = list(oven.watch(by_clock, **options))
    assert [line["event"] for line in lines[-4:]] == ["update", "ready", "ready", "ready"]
    assert lines[-1]["time_s"] == 600
    oven.out.write_text("".join(oven.out.read_text().splitlines(keepends=True)[:-1]))
    assert list(oven.watch(by_clock, **options)) == lines[-1:]


def test_it_ends_when_no_photo_comes(oven, by_clock):
    with pytest.raises(InputError, match="No photo came"):
        list(oven.watch(by_clock, once=False, idle_s=0.01))
    oven.put(0, 1)
    list(oven.watch(by_clock, once=False, idle_s=0.01))
    assert len(oven.lines("update")) == 2


def test_the_lines_of_another_watch_are_left_alone(oven, by_clock, models):
    oven.put(0, 1)
    list(oven.watch(by_clock))
    written = oven.out.read_bytes()

    def refused(message, model=by_clock, **options):
        with pytest.raises(InputError, match=message):
            list(oven.watch(model, **options))
        assert oven.out.read_bytes() == written

    refused("other models", models["moisture"])
    refused("another target", **TARGET)
    refused("other conditions", experiment=None, **oven.conditions)
    refused("other settings for the photos", photos={"every_s": 60})
    shutil.copy(oven.shots[5], first := oven.folder / oven.shots[0].name)
    refused("another picture")
    first.unlink()
    refused("Put it back")
    lines = written.splitlines(keepends=True)
    for written, message in (
        (b"my notes", "not from 'drysim watch'"),
        (b'{"a": 1}\n', "not from 'drysim watch'"),
        (lines[0].replace(b'version": 1', b'version": 2'), "Upgrade"),
        (lines[0] + b"\0\0\n" + lines[1], "line 2, is damaged"),
    ):
        oven.out.write_bytes(written)
        refused(message)


def test_a_watch_that_found_nothing_may_be_corrected(oven, by_clock):
    oven.put(0)
    with pytest.raises(InputError, match="No piece was found"):
        list(oven.watch(by_clock, photos={"min_area": 0.5}))
    assert list(oven.watch(by_clock)) == oven.lines()


def test_two_watches_cannot_share_a_file(oven, by_clock):
    oven.put(0)
    with oven.watch(by_clock) as first:
        next(iter(first))
        with pytest.raises(InputError, match="Another watch"):
            list(oven.watch(by_clock))
    assert list(oven.watch(by_clock))


def test_the_command_is_killed_restarted_and_interrupted(oven, model_files, models):
    command = [sys.executable, "-m", "drysim", "watch", oven.folder, "--out", oven.out, "--json"]
    command += ["--model", model_files["moisture"], "--grey-patch", "4,4,20,20"]

    def run_until(turn, ending):
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            # A shell has its background jobs ignore Ctrl-C, and their children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            for line in map(json.loads, process.stdout):
                if line.get("photo") == oven.shots[1].name:
                    oven.put(2, 3, 4, 5)
                if line.get("photo") == oven.shots[turn].name:
                    process.send_signal(ending)
        return process.returncode

    oven.put(0, 1)
    assert run_until(2, signal.SIGKILL) == -signal.SIGKILL
    oven.put(6)
    assert run_until(6, signal.SIGINT) == 0
    told = oven.lines("update")
    assert [update["photo"] for update in told] == [shot.name for shot in oven.shots[:7]]
    oven.assert_as_offline(told[-1], models["moisture"])
