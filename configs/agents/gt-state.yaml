# GT-State (Table 2): LoG with a hash of the hidden world state in place of its two. An oracle.
agent: gt-state
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: true
      inverse_dynamics: true
data:
  state_hash:
    class_path: loga_pl.state.WorldState
