"""`loga-pl play`"""

import argparse
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from loga_pl.cli.arguments import Parser, path
from loga_pl.errors import UserError, require_within

if TYPE_CHECKING:
    from loga_pl.analysis.transcript import Turn
    from loga_pl.envs.text_game import TextGameEnv
    from loga_pl.training.agent import Agent

ENV_FLAGS = ("game", "game_seed", "step_limit", "action_set")
ENDS = {
    "game_over": "The game has ended.",
    "fault": "The emulator hung or halted.",
    "step_limit": "Step limit reached.",
    "invalid": "Too many commands in a row changed nothing.",
}


def game_seed(text: str) -> int | str:
    return text if text == "random" else int(text)


def _parser() -> Parser:
    parser = Parser("play", epilog="With a checkpoint, the game's settings default to its own.")
    parser.add_argument("--ckpt_path", type=path, help="the agent to watch; without it, you play")
    parser.add_argument(
        "--game", "--data.game", help="any game (default: the checkpoint's first, or tidemill)"
    )
    parser.add_argument("--game_seed", "--data.game_seed", type=game_seed, help="or 'random'")
    parser.add_argument("--step_limit", "--data.step_limit", type=int)
    parser.add_argument(
        "--action_set", "--data.action_set", choices=("default", "extended", "full")
    )
    parser.add_argument(
        "--greedy",
        action=argparse.BooleanOptionalAction,
        help="always play the best action (default: as the checkpoint validates)",
    )
    parser.add_argument("--seed", type=int, default=0, help="for drawing actions and game seeds")
    parser.add_argument("--delay", type=float, help="seconds a turn (default: 1 in a terminal)")
    parser.add_argument("--transcript", type=path, metavar="FILE", help="save the episode as text")
    parser.add_argument("--commands", type=path, metavar="FILE", help="save them, one a line")
    parser.add_argument(
        "--map", type=path, metavar="FILE", help="draw it: .dot, .png, .svg or .pdf"
    )
    return parser


def _episode(
    env: "TextGameEnv", agent: "Agent | None", args: argparse.Namespace, turns: list["Turn"]
) -> None:
    """Play one episode into `turns`, which keeps what was played if it is broken off."""
    from loga_pl.analysis.transcript import Turn
    from loga_pl.cli.screen import Screen

    screen, over = Screen(env.story.max_score, agent.shown_fields if agent else ()), False
    turns.append(Turn("", 0, *env.reset(seed=args.seed)))
    screen.turn(0, turns[0])
    while not over:
        obs, info = turns[-1].obs, turns[-1].info
        if agent is None:
            command = screen.ask(info["valid_actions"])
        else:
            values = (agent.q_values if agent.has_q_values else agent.policy)(obs, info)
            command = agent.act(obs, info, args.greedy)
            screen.choice(values, command)
            time.sleep(float(sys.stdout.isatty()) if args.delay is None else args.delay)
        try:
            obs, reward, terminated, truncated, info = env.step(command)
        except UserError as error:
            screen.note(str(error))
            continue
        turns.append(Turn(command, reward, obs, info))
        screen.turn(len(turns) - 1, turns[-1])
        if over := terminated or truncated:
            screen.note(ENDS[info["end"]])


def main(argv: list[str]) -> int:
    args = _parser().parse(argv)
    require_within("--seed", args.seed, 0, 2**32 - 1)
    require_within("--delay", args.delay or 0, 0, 3600)
    for file in (args.transcript, args.commands, args.map):
        if file and (file.is_dir() or not file.parent.is_dir()):
            raise UserError(f"Cannot write {file}: name a file in a folder that exists.")

    import loga_pl
    from loga_pl.analysis.location_map import location_map, save_map
    from loga_pl.analysis.transcript import transcript
    from loga_pl.files import write_atomically

    given = {name: value for name in ENV_FLAGS if (value := getattr(args, name)) is not None}
    agent = loga_pl.Agent(args.ckpt_path, args.seed) if args.ckpt_path else None
    env = (
        agent.make_env(**given) if agent else loga_pl.TextGameEnv(**{"step_limit": 10**6, **given})
    )
    turns: list[Turn] = []
    with suppress(EOFError, KeyboardInterrupt):
        _episode(env, agent, args, turns)
    steps = "1 step" if len(turns) == 2 else f"{len(turns) - 1} steps"
    print(f"\nScore {turns[-1].info['score']} of {env.story.max_score} in {steps}.")
    if args.transcript:
        write_atomically(args.transcript, transcript(turns))
        print(f"Wrote {args.transcript}")
    if args.commands:
        write_atomically(args.commands, "".join(f"{turn.command}\n" for turn in turns[1:]))
        print(f"Wrote {args.commands}")
    if args.map:
        files = save_map(location_map(turns), args.map)
        more = "" if len(files) > 1 else ". Install Graphviz to get a picture too."
        print(f"Wrote {' and '.join(map(str, files))}{more}")
    return 0
