"""The device that `make test-gpu` checks and times. As a program, it fails if there is none."""

import os

import torch


def accelerator() -> str:
    wanted = os.environ.get("LOGA_PL_TEST_DEVICE", "cuda")
    if wanted not in ("cpu", "cuda"):
        raise SystemExit(f"LOGA_PL_TEST_DEVICE is cpu or cuda, not {wanted!r}.")
    if wanted == "cuda" and not torch.cuda.is_available():
        raise SystemExit(
            f"No GPU: torch {torch.__version__} finds no CUDA device, so nothing was checked. "
            "LOGA_PL_TEST_DEVICE=cpu runs the same checks on the CPU."
        )
    return wanted


if __name__ == "__main__":
    accelerator()
