"""How to read one story's memory and replies, where Jericho's bindings do not say."""

from loga_pl.games.bindings import Frotz
from loga_pl.games.catalog import Story
from loga_pl.games.facts import facts_of
from loga_pl.games.profile import Profile
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.zmachine import Rules


def rules_for(story: Story, frotz: Frotz) -> Rules:
    rules = Rules(
        player=frotz.player(),
        objects=len(story.file.object_names) - 1,  # Jericho's counts are too low for some games.
        made_by_inform=story.file.made_by_inform,
        attribute_mask=(255,) * 8,
    )
    for bit in frotz.scratch_attributes():
        rules.attribute_mask[bit // 8] &= ~(128 >> bit % 8)
    first, facts = story.file.globals_address, facts_of(story)
    rules.forgoes_last_mark = facts.as_published
    score_global = story.profile.score_global if story.profile else facts.score_global
    if facts.score_reply:
        rules.score_address, rules.score_factor = first, 0  # No variable holds it.
    elif score_global is not None:
        rules.score_address, rules.score_factor = first + 2 * score_global, facts.score_factor
    if profile := story.profile:
        rules.has_profile = True
        rules.end_address = first + 2 * profile.end_global
        rules.watched_count = len(profile.watched_globals)
        for i, number in enumerate(profile.watched_globals):
            rules.watched[i] = first + 2 * number
    return rules


def profiled_world(file: StoryFile, profile: Profile, ram: bytes) -> bytes:
    """The object table, without the ignored attributes, and the watched variables."""
    table = bytearray(ram[file.object_address(1) : file.object_address(len(file.object_names))])
    for bit in profile.ignored_attributes:
        column = slice(bit // 8, None, file.object_bytes)
        table[column] = bytes(byte & ~(128 >> bit % 8) for byte in table[column])
    watched = (file.globals_address + 2 * number for number in profile.watched_globals)
    return bytes(table) + b"".join(ram[at : at + 2] for at in watched)


def profiled_reply(file: StoryFile, text: str) -> str:
    """What a story with a profile printed, without its prompt and status line."""
    if file.version <= 3:
        # The last prompt and the status line come first.
        return text.partition("\n")[2] if text.startswith(">") else text
    # The status line follows the prompt.
    reply, prompt, _ = text.rpartition("\n>")
    return reply if prompt else text
