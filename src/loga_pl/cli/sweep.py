"""`loga-pl sweep`: read the grid from flags and a file."""

from typing import Any

import yaml

from loga_pl.cli.arguments import Parser, path
from loga_pl.config_files import read_yaml
from loga_pl.errors import UserError, did_you_mean, require_within
from loga_pl.sweep.grid import MOST_RUNS, Grid

FILE_KEYS = ("games", "agents", "seeds", "out", "jobs", "config", "fit", "slurm")


def _parser() -> Parser:
    parser = Parser(
        "sweep",
        epilog="Every other flag goes to `loga-pl fit`, such as --config paper or "
        "--trainer.max_steps 2000. The same command again finishes what is left.",
    )
    parser.add_argument("--file", type=path, help=f"YAML with any of: {', '.join(FILE_KEYS)}")
    parser.add_argument(
        "--games", nargs="+", help="names, story files, sets or '[lists]' (default: tidemill)"
    )
    parser.add_argument("--agents", nargs="+", help="names or config files (default: log)")
    parser.add_argument("--seeds", nargs="+", help="(default: 0)")
    parser.add_argument("--out", metavar="DIR", help="gets a folder for each run")
    parser.add_argument("--jobs", help="runs at once (default: one a GPU, or else one a core)")
    parser.add_argument(
        "--slurm", nargs="*", metavar="KEY=VALUE", help="submit to Slurm, with submitit's settings"
    )
    return parser


def _names(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _whole(name: str, text: str, low: int, high: int) -> int:
    if not text.isdecimal():
        raise UserError(f"{name} takes whole numbers, not '{text}'.")
    require_within(name, int(text), low, high)
    return int(text)


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(f"{name} must hold 'name: value' settings, not {value!r}.")
    return value


def read_grid(argv: list[str]) -> Grid:
    args, flags = _parser().parse_known_args(argv)
    file = {k: v for k, v in read_yaml(args.file).items() if v is not None} if args.file else {}
    for key in file:
        if key not in FILE_KEYS:
            hint = did_you_mean(str(key), FILE_KEYS) or " Settings of `fit` go under 'fit:'."
            raise UserError(f"{args.file}: unknown key '{key}'.{hint}")
    chosen = file | {key: value for key, value in vars(args).items() if value is not None}
    if "out" not in chosen:
        raise UserError("sweep needs --out DIR, or 'out' in its file.")
    slurm = _mapping("slurm", file["slurm"]) if "slurm" in file else None
    if args.slurm is not None:
        pairs = (setting.partition("=") for setting in args.slurm)
        slurm = (slurm or {}) | {key: yaml.safe_load(value) for key, _, value in pairs}
    configs = _names(file.get("config", []))
    if "fit" in file:
        configs.append(yaml.safe_dump(_mapping("fit", file["fit"]), default_flow_style=True))
    grid = Grid(
        _names(chosen.get("games", "tidemill")),
        _names(chosen.get("agents", "log")),
        [_whole("seeds", seed, 0, 2**32 - 1) for seed in _names(chosen.get("seeds", 0))],
        path(str(chosen["out"])),
        _whole("jobs", str(chosen["jobs"]), 1, MOST_RUNS) if "jobs" in chosen else None,
        slurm,
        [*(f"--config={config}" for config in configs), *flags],
    )
    require_within(
        "The number of runs", len(grid.games) * len(grid.agents) * len(grid.seeds), 1, MOST_RUNS
    )
    return grid


def main(argv: list[str]) -> int:
    grid = read_grid(argv)

    from loga_pl.cli.sweep_plan import run_grid

    return run_grid(grid)
