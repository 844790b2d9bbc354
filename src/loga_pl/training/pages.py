"""What TensorBoard shows besides numbers: best episodes, accounts and maps."""

import io
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import TensorBoardLogger

from loga_pl.accounts.drawing import picture
from loga_pl.accounts.telling import LEGEND, room_map, sentences, tables
from loga_pl.tables import printable
from loga_pl.training.history import History


def _writers(trainer: Trainer) -> Iterator[Any]:
    for logger in trainer.loggers if trainer.is_global_zero else ():
        if isinstance(logger, TensorBoardLogger):
            yield logger.experiment


def _tag(history: History, kind: str, story: str) -> str:
    return kind if len(history.stories) == 1 else f"{kind}/{story}"


def _inert(text: str) -> str:
    """TensorBoard renders Markdown, in which an indented block stays text."""
    return textwrap.indent(text, "    ")


def show_best_episodes(trainer: Trainer, history: History) -> None:
    for story, transcript in history.take_new_transcripts().items():
        text = "\n\n".join(
            f"> {command}  [score {score}]\n{reply}" if command else reply
            for command, reply, score in transcript
        )
        for writer in _writers(trainer):
            writer.add_text(_tag(history, "best_episode", story), _inert(text), history.updates)


def show_accounts(trainer: Trainer, history: History) -> None:
    for writer in _writers(trainer):
        for story, account in history.accounts().items():
            lines = "\n".join(map(printable, sentences(account)))
            text = "\n\n".join([lines, *(each.plain() for each in tables(account)), LEGEND])
            writer.add_text(_tag(history, "account", story), _inert(text), history.updates)
            if png := picture(room_map(account)):
                pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
                tag = _tag(history, "map", story)
                writer.add_image(tag, pixels, history.updates, dataformats="HWC")
