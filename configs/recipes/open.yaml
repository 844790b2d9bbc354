# The frontier with free returns, `full` actions and long episodes. docs/frontier.md explains it.
recipe: open
trainer:
  max_steps: 560 # updates, each after about a second of search
  gradient_clip_val: 5.0 # on the norm
  val_check_interval: 100000 # so only at the end, since an episode can take minutes
model:
  network:
    init_args:
      size: 64
  learning_rate: 2.0e-3
  discount: 0.8
  reward_exponent: 0.0
  temperature: 1.0
  curiosity: 0.0
  novelty: 0.0
data:
  action_set: full
  step_limit: 1000
  count_repeats: true
  num_envs: 1 # it only demonstrates
  batch_size: 8
  replay:
    capacity: 20000 # transitions
    best_fraction: 0.0 # the lessons take its place
    priority_exponent: 0.6
    importance_exponent: 0.4
    n_step: 1
  validation:
    episodes: 1 # greedy episodes of one game seed are all alike
    greedy: true
  frontier:
    pace: 100 # hundredths of a second of search between two updates
    patience: 12 # searches for valid actions
    lesson_size: 32 # states in each update
    lesson_every: 100 # updates, at most, between two demonstrations
    closing_episodes: 100
    free_returns: true
