# + Inv-Dy (Table 1): DRRN with the inverse-dynamics losses and their curiosity reward.
agent: inv-dy
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: false
      inverse_dynamics: true
data:
  state_hash: null
