description: Does mixup help a small CRNN?
method: strong_crnn:StrongCrnn

settings:
  with_mixup: {mixup_chance: 0.5}
  without: {mixup_chance: 0}

seeds: 5
control: without
