import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import InputError, KeptWarning
from drysim.io.output import FileKind, check_folder, output_folder, publish_folder

TABLE = FileKind("a table", (".csv",), rb"\Atime,mass|\Aabout", sidecars=(".about.txt",))


def save(path, text, kind=TABLE, inputs=()):
    with kind.writing(path, inputs) as draft:
        draft.write_text(text)
        for suffix in kind.sidecars:
            draft.with_suffix(suffix).write_text("about " + text)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, files, kind="demo", inputs=()):
    with output_folder(folder, kind, inputs) as draft:
        fill(draft, files)


def as_released(folder, files):
    """As drysim 0.1 left a folder: with the names at its top, and no checksums."""
    fill(folder, files)
    time.sleep(0.02)
    entries = [".drysim", *(entry.name for entry in folder.iterdir())]
    (folder / ".drysim").write_text(json.dumps({"kind": "demo", "entries": entries}))
    time.sleep(0.02)


def held(folder):
    files = (f for f in folder.rglob("*") if f.is_file())
    ours = (".drysim", ".drysim.written")
    return {f.relative_to(folder).as_posix(): f.read_text() for f in files if f.name not in ours}


def test_a_file_of_drysims_is_replaced_also_in_a_copied_folder(tmp_path):
    save(tmp_path / "a" / "t.csv", "first")
    save(shutil.copytree(tmp_path / "a", tmp_path / "b") / "t.csv", "second")
    assert held(tmp_path / "b") == {"t.csv": "second", "t.about.txt": "about second"}


@pytest.mark.parametrize("name", ["t.csv", "t.about.txt"])
@pytest.mark.parametrize("written_before", [True, False])
def test_an_edited_or_foreign_file_or_sidecar_is_refused(tmp_path, name, written_before):
    if written_before:
        save(tmp_path / "t.csv", "first")
    (tmp_path / name).write_text("mine")
    before = held(tmp_path)
    for attempt in (TABLE.check, lambda path: save(path, "second")):
        with pytest.raises(InputError, match=f"{name} .* left alone"):
            attempt(tmp_path / "t.csv")
    assert held(tmp_path) == before


def test_another_kind_an_input_a_link_and_part_of_a_folder_are_refused(tmp_path):
    save(tmp_path / "t.csv", "first")
    publish(tmp_path / "lab", {"sub/w.csv": "time,mass"})
    (tmp_path / "link.csv").symlink_to("t.csv")
    before = held(tmp_path)
    with pytest.raises(InputError, match="not written by drysim as a list"):
        save(tmp_path / "t.csv", "x", FileKind("a list"))
    with pytest.raises(InputError, match="is an input"):
        save(tmp_path / "t.csv", "x", inputs=[tmp_path / "link.csv"])
    with pytest.raises(InputError, match="is a link"):
        save(tmp_path / "link.csv", "x")
    with pytest.raises(InputError, match="belongs to the demo folder"):
        save(tmp_path / "lab" / "sub" / "w.csv", "x")
    assert held(tmp_path) == before


def test_a_file_like_ours_with_no_record_is_renamed_each_time_to_a_new_name(tmp_path):
    fill(tmp_path, {"t.csv": "time,mass old", "t.previous.csv": "older"})
    with pytest.warns(KeptWarning, match="t.previous-2.csv"):
        save(tmp_path / "t.csv", "new")
    save(tmp_path / "t.csv", "newer")
    assert sorted(held(tmp_path).values()) == ["about newer", "newer", "older", "time,mass old"]


def test_a_failed_write_keeps_the_old_file_and_leaves_no_litter(tmp_path):
    save(file := tmp_path / "t.csv", "old")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt), TABLE.writing(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert file.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == before


def test_a_new_result_drops_the_old_one_and_keeps_what_was_added_at_any_depth(tmp_path):
    publish(tmp_path, {"old.txt": "1", "a/old.txt": "1", "gone/old.txt": "1"})
    mine = {"notes.txt": "mine", "a/raw.csv": "mine", "a/b/photo.jpg": "mine"}
    fill(tmp_path, mine)
    (tmp_path / "a" / "empty").mkdir()
    for text in "23":
        publish(tmp_path, {"new.txt": text, "a/new.txt": text})
    assert held(tmp_path) == mine | {"new.txt": "3", "a/new.txt": "3"}
    assert (tmp_path / "a" / "empty").is_dir() and not (tmp_path / "gone").exists()


def test_a_folder_of_the_users_or_of_another_kind_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        check_folder(tmp_path, "demo")
    publish(tmp_path / "other", {"a": "x"}, kind="other")
    with pytest.raises(InputError, match="left alone"):
        check_folder(tmp_path / "other", "demo")


def test_an_input_is_refused_only_if_it_would_be_replaced(tmp_path):
    publish(tmp_path, {"run/a.nc": "1"})
    fill(tmp_path, {"run.toml": "mine"})
    check_folder(tmp_path, "demo", [tmp_path / "run.toml", tmp_path.parent, None])
    for source in ("run", "run/a.nc", "run/../run/a.nc"):
        with pytest.raises(InputError, match=r"a\.nc is an input"):
            check_folder(tmp_path, "demo", [tmp_path / source])


def test_nothing_is_replaced_through_a_link_or_outside_the_folder(tmp_path):
    publish(out := tmp_path / "out", {"photos/1.png": "1"})
    (out / "photos").rename(tmp_path / "archive")
    (out / "photos").symlink_to(tmp_path / "archive")
    with pytest.raises(InputError, match="photos has changed"):
        publish(out, {"photos/1.png": "2"})
    marker = (out / ".drysim").read_text()
    (out / ".drysim").write_text(marker.replace("photos/", "../archive/"))
    with pytest.raises(InputError, match="left alone"):
        publish(out, {"a": "2"})
    assert held(tmp_path / "archive") == {"1.png": "1"}


def test_a_failure_while_files_move_puts_the_old_result_back(tmp_path, monkeypatch):
    publish(tmp_path, old := {"a.txt": "1", "sub/b.txt": "1"})
    rename, calls = os.rename, iter(range(99))

    def failing(source, target):
        if next(calls) == 3:
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(os, "rename", failing)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, {"a.txt": "2", "sub/b.txt": "2"})
    assert held(tmp_path) == old
    publish(tmp_path, {"a.txt": "3"})
    assert held(tmp_path) == {"a.txt": "3"}


def test_a_released_folder_is_replaced_and_what_may_be_edited_is_kept(tmp_path):
    as_released(tmp_path, {"same.txt": "0", "material.toml": "1", "figures/stale.png": "1"})
    fill(tmp_path, {"material.toml": "edited", "figures/mine.png": "mine"})
    with pytest.warns(KeptWarning, match="previous"):
        publish(tmp_path, {"same.txt": "0", "material.toml": "2"})
    publish(tmp_path, {"same.txt": "0", "material.toml": "3"})
    assert held(tmp_path) == {
        "same.txt": "0",
        "material.toml": "3",
        "figures/mine.png": "mine",
        "previous/material.toml": "edited",
        "previous/figures/stale.png": "1",
    }


def test_a_released_file_that_was_plainly_edited_later_is_refused(tmp_path):
    as_released(tmp_path, {"a.txt": "1", "b.txt": "1", "material.toml": "1"})
    os.utime(tmp_path / "material.toml", (time.time() + 600,) * 2)
    with pytest.raises(InputError, match=r"material\.toml has changed"):
        check_folder(tmp_path, "demo")


NAMES = st.sampled_from(["a", "b", "a/x", "b/x", "c/x", "c/y", "c/y/z", "previous/a"])


@pytest.mark.filterwarnings("ignore::drysim.KeptWarning")
@given(st.booleans(), st.lists(st.tuples(st.booleans(), st.sets(NAMES, min_size=1)), max_size=8))
def test_no_order_of_edits_and_reruns_loses_a_byte_of_the_users(tmp_path_factory, released, steps):
    folder, mine = tmp_path_factory.mktemp("out"), set()
    (as_released if released else publish)(folder, {"a": "ours", "c/x": "ours"})
    for turn, (by_user, names) in enumerate(steps):
        names = [n for n in sorted(names) if not {str(p) for p in Path(n).parents} & names]
        if by_user:
            for name in names:
                before = held(folder).get(name)
                try:
                    fill(folder, {name: f"mine {turn} {name}"})
                except OSError:  # A file where a folder is wanted, or the reverse.
                    continue
                mine = mine - {before} | {f"mine {turn} {name}"}
            continue
        before = held(folder)
        try:
            publish(folder, new := dict.fromkeys(names, f"ours {turn}"))
        except InputError:
            assert held(folder) == before
        else:
            assert new.items() <= held(folder).items()
        assert mine <= set(held(folder).values())


def test_the_next_run_removes_a_killed_ones_scratch_but_not_a_living_ones(tmp_path):
    script = """
import sys
from drysim.io.output import output_folder
with output_folder(sys.argv[1], "demo") as draft:
    (draft / "half").write_text("half")
    print(flush=True)
    input()
"""
    command = [sys.executable, "-c", script, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        check_folder(tmp_path / "out", "demo")
        assert list(tmp_path.rglob("half"))
        writer.kill()
    check_folder(tmp_path / "out", "demo")
    assert not list(tmp_path.iterdir())


def test_a_refused_draft_can_be_finished_again_once_the_way_is_clear(tmp_path):
    publish(out := tmp_path / "out", {"t.csv": "1"})
    save(tmp_path / "draft" / "t.csv", "time,mass 2")
    (out / "t.csv").write_text("edited")
    with pytest.raises(InputError, match="has changed"):
        publish_folder(tmp_path / "draft", out, "demo")
    (out / "t.csv").unlink()
    save(tmp_path / "draft" / "t.csv", "time,mass 3")
    publish_folder(tmp_path / "draft", out, "demo")
    assert sorted(held(out)) == ["t.about.txt", "t.csv"]
