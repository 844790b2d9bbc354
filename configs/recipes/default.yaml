# DRRN-LoG, tuned for score per minute.
recipe: default
trainer:
  max_steps: -1 # updates; -1 spends the game's default budget of game steps
  gradient_clip_val: 5.0 # on the norm
  val_check_interval: 1000 # updates
model:
  learning_rate: 1.0e-3
  discount: 0.9
  temperature: 1.0
  curiosity: 1.0
data:
  num_envs: 32
  batch_size: 64
  replay:
    capacity: 100000 # transitions
    best_fraction: 0.4
    priority_exponent: 0.0
