"""The Gymnasium environment, and worker processes that step many of them."""

import gymnasium

gymnasium.register("loga_pl/TextGame-v0", entry_point="loga_pl.envs.text_game:TextGameEnv")
