import re

import jericho
import pytest


@pytest.fixture
def without_spacy(monkeypatch):
    """Lets stock Jericho find valid actions with no model and no pool: any word may be a noun."""

    def words(text):
        return {(word, "NOUN") for word in re.findall("[a-z]{2,}", text.lower())}

    search = jericho.FrotzEnv.get_valid_actions
    monkeypatch.setattr("jericho.jericho.utl.extract_objs", words)
    monkeypatch.setattr(
        jericho.FrotzEnv, "get_valid_actions", lambda env: search(env, use_parallel=False)
    )
