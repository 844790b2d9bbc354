# KG-A2C (Table 1): an actor-critic that composes commands, with objects from a graph of the episode.
# Its recipes are in recipes/kg-a2c/.
agent: kg-a2c
model:
  class_path: loga_pl.algorithms.KGA2C
  network:
    class_path: loga_pl.networks.ActorCritic
data:
  state_hash: null
  fields:
    class_path: loga_pl.state.KnowledgeGraph
