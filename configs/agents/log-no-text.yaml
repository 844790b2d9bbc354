# LoG - Text Enc. (Table 2): no GRUs, so the two hashes and a hash of the action are all it sees.
agent: log-no-text
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: none
      attention: false
      inverse_dynamics: false
data:
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: true
      last_look: true
      joint: false
