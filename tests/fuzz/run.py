"""Build the instruction loop under ASan and UBSan, and run the fuzzing cases against it.

python -m tests.fuzz.run --first 0 --count 2000
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src/loga_pl/games/zmachine/machine.c"
TARGETS = ("snapshot", "memory", "header", "story", "tables", "code")
# Optimising the instrumented loop takes longer than the short run would save.
FLAGS = ["-std=gnu11", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# The library is loaded on import, so it has to be swapped before the cases are imported.
WORKER = """
import ctypes, sys
from loga_pl import native
native.load = lambda module: ctypes.CDLL(sys.argv[1])
from tests.fuzz.cases import main
main(range(int(sys.argv[2]), int(sys.argv[3])), sys.argv[4:])
"""


def build(folder: Path, optimise: bool = False) -> Path:
    library = folder / "machine.so"
    level = "-O1" if optimise else "-O0"
    subprocess.run(["gcc", *FLAGS, level, "-shared", "-fPIC", SOURCE, "-o", library], check=True)
    return library


def fuzz(library: Path, seeds: range, targets=TARGETS, **options) -> subprocess.CompletedProcess:
    """Prints a line for each case. A crash leaves the last one without its outcome."""
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    environment = {
        **os.environ,
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little before it exits.
        "PYTHONMALLOC": "malloc",  # So that ASan knows where a snapshot's bytes end.
    }
    command = [sys.executable, "-c", WORKER, library, str(seeds.start), str(seeds.stop), *targets]
    return subprocess.run(command, env=environment, cwd=ROOT, text=True, check=False, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="how many cases of each target")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        built = build(Path(scratch), optimise=given.count > 100)
        sys.exit(
            fuzz(built, range(given.first, given.first + given.count), given.targets).returncode
        )
