# DRRN-LoG, set for score per minute. docs/method.md gives the reasons.
recipe: default
trainer:
  max_steps: -1 # updates; -1 plays the default number of game steps
  gradient_clip_val: 5.0 # on the norm
  val_check_interval: 2000 # updates
model:
  network:
    init_args:
      size: 64
  learning_rate: 1.0e-3
  discount: 0.95
  reward_exponent: 0.5
  temperature: 0.15 # in units of Q, which the exponent has shrunk
  curiosity: 0.02
  novelty: 1.0
data:
  num_envs: 16
  batch_size: 64
  replay:
    capacity: 20000 # transitions
    best_fraction: 0.4
    priority_exponent: 0.6
    importance_exponent: 0.4
    n_step: 3
  validation:
    greedy: false
  count_repeats: false
  frontier: null
