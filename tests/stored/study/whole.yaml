config: &small
  features: {sample_rate: 8000, window_ms: 64, hop_ms: 50, mel_bands: 8}
  epochs: 4
  steps_per_epoch: 4
  batch_size: 4
  learning_rate: 0.03
  precision: float32
  student: {channels: [2, 2, 2]}
  teacher: {channels: [2], kernels: [3], time_pools: [2], band_pools: [2]}
search:
  space: {gamma: {low: 0.9, high: 1}}
  trials: 2
  startup_trials: 1
  round_size: 1
  confirm: 1
settings:
  control: {method: weak_only}
  student: {method: distillation, units: 2, layers: 1}
ensemble: {config: *small, members: [{}]}
seeds: 2
control: control
