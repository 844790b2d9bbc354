"""`loga-pl games`: list the games, or fetch them."""

import argparse

from loga_pl.games import catalog


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="loga-pl games",
        description="List the games, with each one's maximum score and where it is on disk.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--fetch",
        nargs="*",
        metavar="GAME",
        help="download these games unless they are on disk; with no names, all of them",
    )
    names = parser.parse_args(argv).fetch
    if names is None:
        _list_games()
        return 0
    for name in names or catalog.suite():
        story = catalog.find_game(name)
        print(f"{story.name}: {story.path}")
    return 0


def _list_games() -> None:
    rows = [(name, catalog.find_game(name).max_score, "bundled") for name in catalog.bundled()]
    for game in catalog.suite().values():
        rows.append((game.name, game.max_score, str(catalog.on_disk(game) or "no")))
    for name, max_score, where in [("game", "max score", "on disk"), *rows]:
        print(f"{name:<14} {max_score:>9}  {where}")
    if any(where == "no" for *_, where in rows):
        print("\nA missing game is downloaded on first use, or by `loga-pl games --fetch [GAME]`.")
