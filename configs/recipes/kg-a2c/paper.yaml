# The settings of KG-A2C's authors. docs/kg-a2c.md lists where we depart from their code.
recipe: paper
trainer:
  max_steps: 12500 # updates; 1,600,000 game steps, valid or not
  gradient_clip_val: 40.0 # on the norm
  val_check_interval: 1250 # updates
model:
  network:
    init_args:
      size: 100
      dropout: 0.2
  learning_rate: 3.0e-3
  discount: 0.5
  value_weight: 9.0
  template_weight: 3.0
  object_weight: 9.0
  entropy_weight: 0.03
  reward_exponent: 1.0
  novelty: 0.0
data:
  num_envs: 16
  rollout_steps: 8
  invalid_limit: 11
