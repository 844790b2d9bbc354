"""A story's command templates, spelled in whole words and in order of preference."""

from collections.abc import Iterable
from functools import cache

from loga_pl.games.bindings import verb_counts
from loga_pl.games.storyfile import StoryFile

SHORT_DIRECTIONS = {
    "north": "n",
    "south": "s",
    "east": "e",
    "west": "w",
    "northeast": "ne",
    "northwest": "nw",
    "southeast": "se",
    "southwest": "sw",
    "up": "u",
    "down": "d",
}
DIRECTIONS = tuple(SHORT_DIRECTIONS)

# Grammars hold words cut to six or nine letters. Players' verbs complete most; these, the rest.
_WHOLE_WORDS = "through underneath beneath against between towards outside inventory"
# Where several templates have one effect, these say best what happens.
_PLAINEST = """
    take OBJ, drop OBJ, open OBJ, close OBJ, turn on OBJ, turn off OBJ, wear OBJ, eat OBJ,
    drink OBJ, read OBJ, enter OBJ, climb OBJ, turn OBJ, move OBJ, push OBJ, attack OBJ, kill OBJ,
    break OBJ, turn OBJ with OBJ,
    put OBJ on OBJ, put OBJ in OBJ, give OBJ to OBJ, take OBJ from OBJ, unlock OBJ with OBJ,
    open OBJ with OBJ, attack OBJ with OBJ, kill OBJ with OBJ, throw OBJ at OBJ"""
_RANK = {" ".join(template.split()): i for i, template in enumerate(_PLAINEST.split(","))}
_SHORTHAND = {"x": "examine", "l": "look", "z": "wait", "i": "inventory"}


def spell_directions(file: StoryFile, templates: Iterable[str]) -> dict[str, str]:
    """What to type for each of the ten directions: some stories know only `ne`, for one."""
    listed, known = set(templates), file.dictionary
    return {
        word: short
        if short in known
        and (word[: file.word_length] not in known or (short in listed and word not in listed))
        else word
        for word, short in SHORT_DIRECTIONS.items()
    }


def arrange_templates(file: StoryFile, templates: Iterable[str]) -> list[str]:
    """Each distinct template once. Of two with the same effect, the earlier names it."""
    return sorted({_spell_out(file, template) for template in templates}, key=_preference)


def _spell_out(file: StoryFile, template: str) -> str:
    words = [_complete(word, file.word_length) for word in template.split()]
    whole = _SHORTHAND.get(words[0])
    if whole and whole[: file.word_length] in file.dictionary:
        words[0] = whole
    return " ".join(words)


@cache
def _complete(word: str, length: int) -> str:
    if len(word) != length:
        return word
    counts = verb_counts()
    listed = [whole for whole in _WHOLE_WORDS.split() if whole.startswith(word)]
    typed = [whole for whole in counts if whole.startswith(word) and whole.isalpha()]
    return listed[0] if listed else max(typed, key=counts.__getitem__, default=word)


def _preference(template: str) -> tuple[int, int, int, int, str]:
    verb, *rest = template.split()
    rank, usage = _RANK.get(template, len(_RANK)), verb_counts().get(verb, 0)
    return template.count("OBJ"), rank, len(rest), -usage, template
