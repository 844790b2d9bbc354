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

# Each C file is a plain shared library beside its source, opened with `loga_pl.native.load`.
libraries = [
    Extension(
        ".".join([*source.parent.parts[1:], f"_{source.stem}{suffix}"]),
        [str(source)],
        depends=[str(header) for header in source.parent.glob("*.h")],
        extra_compile_args=FLAGS + flags,
    )
    for source in sorted(Path("src").rglob("*.c"))
    for suffix, flags in (KERNEL_BUILDS if source.parent.name == "kernels" else {"": []}).items()
]

setup(
    packages=[*find_packages("src"), "loga_pl.configs"],
    package_dir={"": "src", "loga_pl.configs": "configs"},
    package_data={
        "": ["*.c", "*.h"],  # a run's record has a hash of all the source
        "loga_pl": ["py.typed"],
        "loga_pl.configs": ["*/*.yaml"],
        "loga_pl.games": ["*.json", "*.yaml", "*.csv", "bundled/*"],
        "loga_pl.analysis": ["*.csv", "*.yaml"],
    },
    ext_modules=libraries,
)
