config:
  epochs: 12
  student: {channels: [4, 8, 8]}
search:
  space: {gamma: {low: 0.99, high: 1}}
  trials: 1
settings:
  control: {method: weak_only}
seeds: 2
