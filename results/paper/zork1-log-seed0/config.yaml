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
  max_steps: 100000
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: 5000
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
      size: 128
  discount: 0.9
  temperature: 1.0
  curiosity: 1.0
  novelty: 0.0
  reward_exponent: 1.0
  td_target: null
  extra_losses: null
  learning_rate: 0.0001
data:
  game: zork1
  game_seed: null
  step_limit: 100
  action_set: default
  state_hash:
    class_path: loga_pl.state.LocationGraph
    init_args:
      depth: 1
      cur_room: true
      last_look: true
      joint: false
  fields: null
  num_envs: 8
  batch_size: 64
  replay:
    capacity: 10000
    best_fraction: 0.4
    priority_exponent: 0.0
    importance_exponent: 0.4
    n_step: 1
  validation:
    episodes: 10
    greedy: false
  frontier: null
  explorer: null
  bonus: null
  workers: 0
  threads: 1
optimizer: null
lr_scheduler: null
agent: log
recipe: paper
save_every: 120.0
