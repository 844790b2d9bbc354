# w/o att (Figure 2; Eq. 6): LoG with the last state of each GRU in place of attention.
agent: log-no-att
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: false
      inverse_dynamics: true
data:
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: true
      last_look: true
      joint: false
