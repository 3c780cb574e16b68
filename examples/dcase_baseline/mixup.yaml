# Copy this file and run_baseline.py into the folder of the DCASE 2023 task 4 baseline's recipe.
description: Do mixup and the consistency loss each help the DCASE baseline?
command: python run_baseline.py {config} {folder}
template: confs/default.yaml
code: [train_sed.py, local]
config:
  training.seed: "{seed_plus_1}" # the baseline takes seed 0 for "do not seed"
metric: psds1

settings:
  baseline: {}
  no_mixup: {training.mixup: null}
  no_consistency: {training.const_max: 0}

seeds: 5
control: baseline
