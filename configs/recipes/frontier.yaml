# Return-then-explore, with imitation of the best episodes. docs/frontier.md gives the reasons.
recipe: frontier
trainer:
  max_steps: 800 # updates; with 8 games at a pace of 16, 102,400 game steps
  gradient_clip_val: 5.0 # on the norm
  val_check_interval: 800 # updates; a multiple of lesson_every
model:
  network:
    init_args:
      size: 64
  learning_rate: 2.0e-3
  discount: 0.8
  reward_exponent: 0.0
  temperature: 1.0 # high, since the network only tilts the explorer's own odds
  curiosity: 0.02
  novelty: 0.2
data:
  num_envs: 8
  batch_size: 8
  replay:
    capacity: 20000 # transitions
    best_fraction: 0.0 # the lessons take its place
    priority_exponent: 0.6
    importance_exponent: 0.4
    n_step: 3
  validation:
    greedy: true
  count_repeats: false
  frontier:
    pace: 16 # game steps for each game between two updates
    patience: 12 # steps
    lesson_size: 24 # states in each update
    lesson_every: 100 # updates
    closing_episodes: 100
    free_returns: false
