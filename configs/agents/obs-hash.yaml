# Obs Hash (Eq. 3; Table 1): a fixed random vector for each text, in place of the GRUs.
agent: obs-hash
model:
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: hash
      attention: false
      inverse_dynamics: false
data:
  state_hash: null
