# KG-A2C, set for score per minute. docs/kg-a2c.md gives the reasons.
recipe: default
trainer:
  max_steps: 2500 # updates; 320,000 game steps, valid or not
  gradient_clip_val: 40.0 # on the norm
  val_check_interval: 500 # updates
model:
  network:
    init_args:
      size: 32
      dropout: 0.0
  learning_rate: 3.0e-3
  discount: 0.9
  value_weight: 9.0
  template_weight: 3.0
  object_weight: 9.0
  entropy_weight: 1.0
  reward_exponent: 0.5
  novelty: 0.0
data:
  num_envs: 16
  rollout_steps: 8
  invalid_limit: 11
