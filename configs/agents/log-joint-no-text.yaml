# Table 2's "- Text Enc." with the hash of the authors' code: that one hash, and a hashed action.
agent: log-joint-no-text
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
      joint: true
