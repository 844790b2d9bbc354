# The paper's settings, for replication. Where the paper is silent they are those of its authors'
# code. docs/method.md lists where we depart from either.
recipe: paper
trainer:
  max_steps: 100000 # updates; with 8 games, 800,000 game steps
  gradient_clip_val: 5.0 # on the norm
  val_check_interval: 5000 # updates
model:
  network:
    init_args:
      size: 128
  learning_rate: 1.0e-4
  discount: 0.9
  reward_exponent: 1.0
  temperature: 1.0
  curiosity: 1.0 # times the inverse-dynamics loss per token, in agents that have that loss
  novelty: 0.0
data:
  num_envs: 8
  batch_size: 64
  replay:
    capacity: 10000 # transitions
    best_fraction: 0.4
    priority_exponent: 0.0 # no TD-error priorities
    n_step: 1
  validation:
    greedy: false
  count_repeats: false
  frontier: null
