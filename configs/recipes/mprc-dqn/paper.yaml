# The settings of MPRC-DQN's authors. docs/mprc-dqn.md lists where we depart from their code.
recipe: paper
trainer:
  max_steps: 100000 # updates, each after one game step
  gradient_clip_val: 10.0 # on the norm
  val_check_interval: 5000 # updates
model:
  network:
    init_args:
      size: 64
      embedding_size: 100
      most_tokens: 400
  td_target:
    init_args:
      copy_every: 300 # updates
  learning_rate: 1.0e-4
  discount: 0.98
  reward_exponent: 0.0 # only a reward's sign
  temperature: 0.0 # greedy
  novelty: 0.0
data:
  num_envs: 1
  batch_size: 64
  fields:
    init_args:
      most_words: null # whole looks
  explorer:
    init_args:
      decay: 10000.0 # game steps
      floor: 0.05
  replay:
    capacity: 20000 # two queues of 10,000
    best_fraction: 0.5
    best_rule: above_mean
    priority_exponent: 0.0
    n_step: 1
  validation:
    greedy: true
  frontier: null
