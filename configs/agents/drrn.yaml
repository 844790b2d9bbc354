# DRRN (Eq. 2; Table 1): the last state of each GRU, and nothing else.
agent: drrn
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: false
      inverse_dynamics: false
data:
  state_hash: null
