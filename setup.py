"""What pyproject.toml cannot say: the C libraries, and shipping `configs/` inside the package."""

import platform
from pathlib import Path

from setuptools import Extension, find_packages, setup

FLAGS = ["-O3", "-std=gnu11", "-fno-math-errno", "-fno-wrapv", "-Wno-psabi"]

# The network kernels are built once for each vector unit and chosen at run time, so that one
# install serves every node of a mixed cluster.
KERNEL_BUILDS = {"_any": []}
if platform.machine() == "x86_64":
    KERNEL_BUILDS |= {"_avx2": ["-mavx2", "-mfma"], "_avx512": ["-mavx512f", "-mavx512dq", "-mfma"]}

KERNELS = Path("src/loga_pl/networks/kernels")


def library(name: str, sources: list[Path], flags: list[str]) -> Extension:
    """A plain shared library beside its sources, opened with `loga_pl.native.load`."""
    folder = sources[0].parent
    return Extension(
        ".".join([*folder.parts[1:], f"_{name}"]),
        [str(source) for source in sources],
        depends=[str(header) for header in folder.glob("*.h")],
        libraries=["m", "pthread"],
        extra_compile_args=FLAGS + flags,
    )


# The kernels are one library, and every other C file is one of its own.
libraries = [
    library(
        f"kernels{suffix}", sorted(KERNELS.glob("*.c")), ["-fvisibility=hidden", "-pthread", *flags]
    )
    for suffix, flags in KERNEL_BUILDS.items()
]
libraries += [
    library(source.stem, [source], ["-O2"])  # -O3 builds half as fast, and runs no faster
    for source in sorted(Path("src").rglob("*.c"))
    if source.parent != KERNELS
]

setup(
    packages=[*find_packages("src"), "loga_pl.configs"],
    package_dir={"": "src", "loga_pl.configs": "configs"},
    package_data={
        "": ["*.c", "*.h"],  # a run's record has a hash of all the source
        "loga_pl": ["py.typed"],
        "loga_pl.configs": ["**/*.yaml"],
        "loga_pl.games": ["*.json", "*.yaml", "*.csv", "bundled/*"],
        "loga_pl.analysis": ["*.csv", "*.yaml"],
    },
    ext_modules=libraries,
)
