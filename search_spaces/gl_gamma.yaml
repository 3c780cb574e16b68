description: Does it help Guided Learning when the student also teaches the teacher?
method: guided_learning

search:
  space:
    gamma: {low: 0.001, high: 0.01, log: true, one_minus: true}
    start_epoch: {low: 1, high: 30}
  trials: 30
  startup_trials: 10
  round_size: 5
  confirm: 2

settings:
  gamma_1: {gamma: 1.0}
  weak_only: {method: weak_only}

labels:
  gamma_1: GL, γ = 1
  weak_only: PS, weak labels

seeds: 30
margin: 0.01
comparisons:
  - [best, gamma_1]
control: weak_only

presets:
  quick:
    seeds: 5
    search: {trials: 8, startup_trials: 4, round_size: 2}
  paper:
    sequential: 5
