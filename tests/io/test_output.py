import pytest

from drysim import InputError
from drysim.io.output import atomic_file, atomic_folder


def publish(folder, text, kind="demo", name="result.txt"):
    with atomic_folder(folder, kind) as draft:
        (draft / name).write_text(text)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_litter(tmp_path):
    file = tmp_path / "result.txt"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert file.read_text() == "old"
    assert list(tmp_path.iterdir()) == [file]


def test_replacing_a_folder_drops_old_results_and_keeps_the_users_files(tmp_path):
    folder = tmp_path / "out"
    publish(folder, "first", name="old.txt")
    (folder / "notes.txt").write_text("mine")
    publish(folder, "second")
    publish(folder, "third")
    assert sorted(p.name for p in folder.iterdir()) == [".drysim", "notes.txt", "result.txt"]
    assert (folder / "result.txt").read_text() == "third"


def test_a_folder_of_the_users_or_of_another_kind_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        publish(tmp_path, "x")
    publish(tmp_path / "other", "x", kind="other")
    with pytest.raises(InputError, match="left alone"):
        publish(tmp_path / "other", "y")


def test_a_users_file_with_a_results_name_is_not_overwritten(tmp_path):
    publish(tmp_path / "out", "x", name="old.txt")
    (tmp_path / "out" / "result.txt").write_text("mine")
    with pytest.raises(InputError, match="not written by drysim"):
        publish(tmp_path / "out", "y")
    assert (tmp_path / "out" / "result.txt").read_text() == "mine"
