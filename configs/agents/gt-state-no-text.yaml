# GT-State - Text Enc. (Table 2): a hash of the hidden world state and one of the action. An oracle.
agent: gt-state-no-text
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: none
      attention: false
      inverse_dynamics: false
data:
  state_hash:
    class_path: loga_pl.state.WorldState
