seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: null
  min_epochs: null
  max_steps: 22
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: 800
  check_val_every_n_epoch: null
  num_sanity_val_steps: null
  log_every_n_steps: null
  enable_checkpointing: null
  enable_progress_bar: null
  enable_model_summary: null
  accumulate_grad_batches: 1
  gradient_clip_val: 5.0
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: loga_pl.LoGModule
  network:
    class_path: loga_pl.networks.DRRN
    init_args:
      text: gru
      attention: true
      inverse_dynamics: true
      size: 4
  discount: 0.8
  temperature: 1.0
  curiosity: 0.02
  novelty: 0.2
  reward_exponent: 0.0
  td_target: null
  extra_losses: null
  learning_rate: 0.002
data:
  game: tidemill
  game_seed: null
  step_limit: 7
  action_set: default
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: true
      last_look: true
      joint: false
  fields: null
  num_envs: 2
  batch_size: 4
  replay:
    capacity: 40
    best_fraction: 0.0
    priority_exponent: 0.6
    importance_exponent: 0.4
    n_step: 3
  validation:
    episodes: 2
    greedy: true
  frontier:
    pace: 3
    patience: 12
    lesson_size: 24
    lesson_every: 5
  explorer: null
  bonus: null
  workers: 0
  threads: 1
optimizer:
  class_path: torch.optim.AdamW
  init_args:
    betas:
    - 0.9
    - 0.999
    eps: 1.0e-08
    weight_decay: 0.01
    amsgrad: false
    maximize: false
    foreach: null
    capturable: false
    differentiable: false
    fused: null
lr_scheduler:
  class_path: torch.optim.lr_scheduler.ExponentialLR
  init_args:
    gamma: 0.999
    last_epoch: -1
agent: log-modified
recipe: frontier-modified
save_every: 120.0
