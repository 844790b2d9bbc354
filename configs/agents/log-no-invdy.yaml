# w/o invdy (Figure 2): LoG without the inverse-dynamics losses or their curiosity reward.
agent: log-no-invdy
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: true
      inverse_dynamics: false
data:
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: true
      last_look: true
      joint: false
