# GT-Room (Table 3): LoG with the true room in line 3 of Algorithm 2. An oracle.
agent: gt-room
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: true
      inverse_dynamics: true
data:
  state_hash:
    class_path: loga_pl.state.TrueRoomGraph
