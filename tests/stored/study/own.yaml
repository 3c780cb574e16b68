method: own:Own
config:
  features: {sample_rate: 8000, window_ms: 64, hop_ms: 50, mel_bands: 8}
  epochs: 4
  steps_per_epoch: 4
  batch_size: 4
  learning_rate: 0.03
  precision: float32
  student: {channels: [2, 2, 2]}
settings: {mine: {}}
seeds: 1
