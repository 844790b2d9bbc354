"""What `make test-gpu` checks. The file is not named as a test, so the suite passes it by."""

import json
import math
import os
import socket
import warnings

import pytest
import torch
from pytorch_lightning import Callback

from benchmarks.accelerator import accelerator
from loga_pl.checkpoint import KEY, read_checkpoint
from loga_pl.networks import attention
from loga_pl.networks.kernels import library
from loga_pl.networks.transfer import Download
from loga_pl.training.ranks import gather
from tests import played
from tests.algorithms import test_a2c
from tests.networks import test_reader
from tests.networks.equations import NETWORKS, check_step, long_transitions
from tests.programs import ROOT, assert_same_run, curves, here, resume, small, start, summary

DEVICE = accelerator()
ON_DEVICE = [f"--trainer.accelerator={DEVICE}", "--trainer.devices=1"]
# cuBLAS reads this once, and some releases refuse deterministic mode without it.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


@pytest.fixture(autouse=True)
def exact_torch_path(monkeypatch):
    # For when the CPU stands in.
    monkeypatch.setattr(library, "handles", lambda weight, padded=False: False)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    yield
    torch.use_deterministic_algorithms(False)  # a Trainer leaves it on


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("autocast", [None, torch.bfloat16, torch.float16], ids=str)
def test_a_step_follows_the_equations(kind, autocast):
    check_step(kind, DEVICE, autocast)


def test_long_texts_in_many_blocks_at_an_odd_width(monkeypatch):
    monkeypatch.setattr(attention, "TOKENS_AT_ONCE", 400)
    check_step("log", DEVICE, size=25, batch=long_transitions())


def test_the_baselines_follow_their_plain_versions():
    test_reader.check_update(test_reader.module_of(), played.transitions(20)[::5], DEVICE)
    module = played.actor_critic()
    test_a2c.check_update(module, test_a2c.second_rollout(module), DEVICE)


def test_a_download_waits_for_the_work_before_it():
    size = 4096 if DEVICE == "cuda" else 64
    ones = torch.ones(size, size, device=DEVICE)
    assert (Download((ones @ ones @ ones)[0]).read() == size**2).all()


def test_a_deterministic_fit_resumes_exactly(tmp_path):
    flags = [*ON_DEVICE, "--trainer.deterministic=true", "--trainer.val_check_interval=10"]
    assert here(*small(tmp_path / "straight", 26, *flags)) == 0
    assert here(*small(tmp_path / "halves", 13, *flags)) == 0
    assert here(*resume(tmp_path / "halves", 26)) == 0
    assert_same_run(tmp_path / "straight", tmp_path / "halves")


RUNS = {
    "float32": [],
    "bf16": ["--trainer.precision=bf16-mixed"],
    "fp16": ["--trainer.precision=16-mixed"],
    "frontier": ["--config=frontier", "--data.frontier.pace=3", "--data.frontier.lesson_every=5"],
}


@pytest.mark.parametrize("name", RUNS)
def test_fit_resume_and_validate(tmp_path, name):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*AMP with fp16 is not supported on CPU")
        assert here(*small(tmp_path, 10, *ON_DEVICE, *RUNS[name])) == 0
        assert here(*resume(tmp_path, 20)) == 0
        for device in {DEVICE, "cpu"}:
            flags = [f"--trainer.accelerator={device}", "--trainer.devices=1"]
            assert here("validate", f"--ckpt_path={tmp_path}/last.ckpt", *flags) == 0
    checkpoint = read_checkpoint(tmp_path / "last.ckpt")
    assert checkpoint[KEY]["accelerator"] == DEVICE and checkpoint["global_step"] == 20
    assert checkpoint["optimizer_states"][0]["state"]  # a loss scaler has not skipped every step
    assert all(math.isfinite(loss) for _, loss in curves(tmp_path)["loss/total"])


class CompareRanks(Callback):
    def on_train_end(self, trainer, pl_module):
        own = b"".join(each.detach().cpu().numpy().tobytes() for each in pl_module.parameters())
        first, second = gather(own)
        assert first == second
        print(f"Equal weights on {pl_module.device.type} over {torch.distributed.get_backend()}")


def two_ranks(arguments, own_devices):
    """Lightning refuses a device twice in one node, so ranks that share it are a node each."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
    shared = {**meeting, "PYTHONPATH": path}
    nodes = [{}] if own_devices else [{"NODE_RANK": rank, "LOCAL_RANK": "0"} for rank in "01"]
    processes = [start(*arguments, env=shared | node) for node in nodes]
    try:
        outputs = [process.communicate(timeout=90) for process in processes]
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, 9)
    assert not any(process.returncode for process in processes), outputs
    return "".join(out for out, _ in outputs)


ONE_GPU = DEVICE == "cuda" and torch.cuda.device_count() == 1


@pytest.mark.parametrize("own_devices", [False] if ONE_GPU else [False, True])
def test_two_ranks_keep_equal_weights_and_resume(tmp_path, own_devices):
    backend = "nccl" if own_devices and DEVICE == "cuda" else "gloo"
    strategy = {"class_path": "DDPStrategy", "init_args": {"process_group_backend": backend}}
    flags = [*ON_DEVICE, "--trainer.devices=2" if own_devices else "--trainer.num_nodes=2"]
    flags += [f"--trainer.strategy={json.dumps(strategy)}"]
    flags += ["--trainer.plugins=lightning_fabric.plugins.environments.LightningEnvironment"]
    flags += ["--trainer.callbacks+=tests.gpu.checks.CompareRanks"]
    for arguments in (small(tmp_path, 10, *flags), resume(tmp_path, 20)):
        out = two_ranks(arguments, own_devices)
        assert out.count(f"Equal weights on {DEVICE} over {backend}") == 2
    assert summary(tmp_path)["env_steps"] == 20 * 4 * 2
