import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sevenfold.store.atomic import replacing


@pytest.fixture
def earlier(tmp_path):
    paths = [tmp_path / "first", tmp_path / "second"]
    for path in paths:
        path.write_text("earlier")
    return paths


def write(*paths):
    with replacing(*paths) as files:
        for file in files:
            file.write(b"new")


def test_files_are_replaced_and_keep_their_permissions(earlier, tmp_path):
    earlier[0].chmod(0o600)
    write(*earlier)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]
    assert earlier[0].stat().st_mode & 0o777 == 0o600


def test_a_disk_that_fills_on_the_last_file_leaves_all_as_they_were(earlier, tmp_path, monkeypatch):
    room = iter([True, False])

    def fsync(descriptor):
        if not next(room):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        write(*earlier)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier", "earlier"]


def test_ctrl_c_between_two_renames_does_not_mix_old_and_new(earlier, tmp_path, monkeypatch):
    rename = Path.replace

    def rename_then_interrupt(draft, final):
        monkeypatch.undo()
        rename(draft, final)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(*earlier)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]


def test_a_kill_half_way_leaves_all_as_they_were(earlier):
    script = """if True:
        import os, pathlib, signal, sys
        from sevenfold.store.atomic import replacing
        with replacing(*map(pathlib.Path, sys.argv[1:])) as (first, second):
            first.write(bytes(100_000))
            os.kill(os.getpid(), signal.SIGKILL)
    """
    assert subprocess.run([sys.executable, "-c", script, *earlier]).returncode == -signal.SIGKILL
    assert [path.read_text() for path in earlier] == ["earlier", "earlier"]


def test_a_link_stays_a_link(earlier, tmp_path):
    (tmp_path / "link").symlink_to(earlier[0])
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert earlier[0].read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as reader:
        received = reader.submit(pipe.read_text)
        write(pipe)
    assert received.result() == "new"
    assert pipe.is_fifo()


def test_old_and_new_never_stand_together(earlier, monkeypatch):
    rename, seen = Path.replace, []

    def rename_and_look(source, target):
        rename(source, target)
        seen.append({path.read_text() for path in earlier if path.exists()})

    monkeypatch.setattr(Path, "replace", rename_and_look)
    write(*earlier)
    assert seen == [{"earlier"}, {"new"}, {"new"}]


def test_a_file_that_is_locked_leaves_all_as_they_were(earlier, tmp_path, monkeypatch):
    rename = Path.replace

    def rename_unless_first(source, target):
        if target.name == "first":
            raise PermissionError
        rename(source, target)

    monkeypatch.setattr(Path, "replace", rename_unless_first)
    with pytest.raises(PermissionError):
        write(*earlier)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier", "earlier"]
