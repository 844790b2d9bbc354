# w/o last_look (Figure 2): LoG without H(po2), the hash of what each place last looked like.
agent: log-no-last-look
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
      cur_room: true
      last_look: false
      joint: false
