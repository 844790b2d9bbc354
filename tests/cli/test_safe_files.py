"""No mistake, bad file or failing disk loses what a run has stored."""

import os
import resource
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Callback

from loga_pl.checkpoint import FORMAT, KEY, read_checkpoint
from loga_pl.files import lock_folder
from tests.programs import here, resume, run, small, summary, weights


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_fresh_fit_never_overwrites_a_run(trained, refused):
    before = contents(trained)
    assert f"--ckpt_path {trained}/last.ckpt" in refused(*small(trained, 5))
    assert contents(trained) == before


def test_an_older_copy_cannot_overwrite_the_runs_progress(trained, refused):
    shutil.copy(trained / "last.ckpt", trained / "old.ckpt")
    assert "already holds a run" in refused("fit", "--ckpt_path", trained / "old.ckpt")


def test_two_processes_cannot_write_one_folder(trained, refused):
    with lock_folder(trained):
        assert "Another process" in refused(*resume(trained, 20))
    assert here(*resume(trained, 20)) == 0


def test_a_full_disk_keeps_the_old_checkpoint(trained):
    def limit_files():  # Python ignores SIGXFSZ, so a write past the limit fails as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1000, size - 1000))

    size, before = (trained / "last.ckpt").stat().st_size, contents(trained)["last.ckpt"]
    _, err = run(*resume(trained, 20), status=2, preexec_fn=limit_files)
    assert f"Cannot write {trained}/last.ckpt" in err and "Traceback" not in err
    assert contents(trained)["last.ckpt"] == before
    assert not list(trained.glob("*.partial"))


class FillTheDisk(Callback):
    def on_train_start(self, trainer, module):
        (events,) = Path(trainer.logger.log_dir).glob("events.out.*")
        events.unlink()
        events.symlink_to("/dev/full")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_tensorboard_names_the_file(tmp_path, refused):
    message = refused(*small(tmp_path, 20, f"--trainer.callbacks={__name__}.FillTheDisk"))
    assert f"Cannot write {tmp_path}/events.out" in message and "No space left" in message


def test_a_folder_that_cannot_be_written_is_named(tmp_path, refused):
    (tmp_path / "file").touch()  # permissions would not stop root
    assert f"Cannot write to {tmp_path}/file/run" in refused(*small(tmp_path / "file/run", 1))


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def edited(change):
    def spoil(path):
        checkpoint = read_checkpoint(path)
        change(checkpoint[KEY], path)
        torch.save(checkpoint, path)

    return spoil


def naming(target):
    def change(stamp, path):
        stamp["config"] = stamp["config"].replace("loga_pl.networks.DRRN", target)

    return edited(change)


def flip_a_byte(path):
    with zipfile.ZipFile(path) as archive:
        largest = max(archive.infolist(), key=lambda entry: entry.file_size)
    data = bytearray(path.read_bytes())
    data[largest.header_offset + 1000] ^= 1
    path.write_bytes(data)


SPOILED = {
    "truncated": (lambda path: os.truncate(path, 5000), "truncated"),
    "empty": (lambda path: os.truncate(path, 0), "truncated"),
    "flipped": (flip_a_byte, "damaged"),
    "foreign": (lambda path: torch.save({"state_dict": {}}, path), "another program"),
    "newer": (edited(lambda stamp, path: stamp.update(format=FORMAT + 1)), "newer"),
    "code": (edited(lambda stamp, path: stamp.update(x=Payload(path.parent / "ran"))), "run code"),
    "function": (naming("os.abort"), "os.abort"),
    "module": (naming("this.s"), "this.s"),
}


@pytest.mark.parametrize("kind", SPOILED)
@pytest.mark.parametrize("command", ["fit", "validate", "play"])
def test_a_bad_checkpoint_is_refused_with_the_cause(trained, refused, kind, command):
    spoil, cause = SPOILED[kind]
    spoil(trained / "last.ckpt")
    before = contents(trained)
    assert cause in refused(command, "--ckpt_path", trained / "last.ckpt")
    assert contents(trained) == before


@pytest.mark.parametrize("save_every", [0, 1000])
def test_a_run_that_diverges_stops_before_it_spoils_a_checkpoint(trained, refused, save_every):
    flags = ["--model.learning_rate=1e30", f"--save_every={save_every}"]
    assert "no longer finite" in refused(*resume(trained, 50, *flags))
    assert all(torch.isfinite(weight).all() for weight in weights(trained).values())
    assert not summary(trained)["finished"]
