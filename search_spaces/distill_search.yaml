description: The best curriculum, mask, augmentation and learning rate, against plain distillation.
method: distillation

search:
  space:
    order: [easy, hard, all]
    mask: [event, segment, none]
    segment_buffer_ms: {low: 12, high: 1000, log: true, when: {mask: segment}}
    augmentation: [custom, standard, none]
    learning_rate: {low: 0.0003, high: 0.02, log: true}
  trials: 40
  startup_trials: 15
  round_size: 5
  confirm: 2

settings:
  vanilla_kd: {order: all, mask: none, augmentation: none}

seeds: 10
control: vanilla_kd

presets:
  quick:
    seeds: 5
    search: {trials: 16, startup_trials: 8, round_size: 4}
