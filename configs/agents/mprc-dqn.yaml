# MPRC-DQN (Table 1): reading comprehension for each template, over retrieved past looks.
# Its recipes are in recipes/mprc-dqn/.
agent: mprc-dqn
model:
  network:
    class_path: loga_pl.networks.Reader
  td_target:
    class_path: loga_pl.algorithms.TargetNetwork
data:
  state_hash: null
  fields:
    class_path: loga_pl.state.Retrieval
  explorer:
    class_path: loga_pl.exploration.RareTemplates
