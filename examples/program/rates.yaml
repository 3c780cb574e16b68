description: Does a searched learning rate beat the one that the script came with?
command: python train.py --seed {seed} --lr {lr} --out {folder}
config: {lr: 0.001}
metric: f1

search:
  space:
    lr: {low: 0.001, high: 1, log: true}
  trials: 10
  confirm: 1

settings:
  as_it_came: {}

seeds: 5
control: as_it_came
