description: The best curriculum, mask, augmentation and learning rate, against plain distillation.
method: distillation

search:
  space:
    order: [easy, hard, all]
    mask: [event, segment, none]
    segment_buffer_ms: {low: 12, high: 1000, log: true, when: {mask: segment}}
    augmentation: [custom, standard, none]
    learning_rate: {low: 0.0003, high: 0.02, log: true}
  trials: 42
  startup_trials: 18
  round_size: 6
  rungs: [6, 12]
  confirm: 2

settings:
  vanilla_kd: {order: all, mask: none, augmentation: none}

labels:
  vanilla_kd: Vanilla distillation

seeds: 10
margin: 0.01
control: vanilla_kd

presets:
  quick:
    seeds: 5
    search: {trials: 18, startup_trials: 12}
  paper:
    sequential: 5
