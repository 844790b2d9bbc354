# w/o cur_room (Figure 2): LoG without H(po1), the hash of where the player is.
agent: log-no-cur-room
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: true
      inverse_dynamics: true
data:
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: false
      last_look: true
      joint: false
