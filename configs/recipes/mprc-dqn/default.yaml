# MPRC-DQN, set for score per minute. docs/mprc-dqn.md gives the reasons.
recipe: default
trainer:
  max_steps: 6000 # updates; with 16 games, 96,000 game steps
  gradient_clip_val: 10.0 # on the norm
  val_check_interval: 1000 # updates
model:
  network:
    init_args:
      size: 16
      embedding_size: 32
      most_tokens: 400
  td_target:
    init_args:
      copy_every: 25 # updates
  learning_rate: 2.0e-3
  discount: 0.95
  reward_exponent: 0.5
  temperature: 0.1
  novelty: 1.0
data:
  num_envs: 16
  batch_size: 32
  fields:
    init_args:
      most_words: 8 # of each retrieved look
  explorer:
    init_args:
      decay: 3000.0 # game steps
      floor: 0.05
  replay:
    capacity: 20000 # two queues of 10,000
    best_fraction: 0.5
    best_rule: above_mean
    priority_exponent: 0.6
    importance_exponent: 0.4
    n_step: 3
  frontier: null
