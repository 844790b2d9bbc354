"""Tell the C library how to read one story's memory."""

from loga_pl.games.bindings import Frotz
from loga_pl.games.catalog import Story
from loga_pl.games.facts import facts_of
from loga_pl.games.zmachine import Rules


def rules_for(story: Story, frotz: Frotz) -> Rules:
    rules = Rules(
        player=frotz.player(),
        objects=len(story.file.object_names) - 1,  # Jericho's counts are too low for some games.
        rooms_have_parent=not story.file.made_by_inform,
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
