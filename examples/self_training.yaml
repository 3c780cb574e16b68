description: Does a detector gain from its own confident tags?
method: self_training:SelfTraining

search:
  space:
    confidence: {low: 0.6, high: 0.99}
    weight: {low: 0.1, high: 2, log: true}
  trials: 6
  startup_trials: 4
  confirm: 1

settings:
  weak_only: {method: weak_only}

seeds: 5
control: weak_only
