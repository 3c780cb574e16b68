description: Where Guided Learning's gain comes from, at small scale.
method: guided_learning
config: {gamma: 1.0}

settings:
  weak_only: {method: weak_only}
  weak_mixing: {method: weak_only, mixing: true}
  gl_published: {head_start.steps: 0, mixing: false}
  gl_head_start: {mixing: true}

labels:
  weak_only: PS, weak labels
  weak_mixing: PS, weak labels and mixing
  gl_published: GL as published
  gl_head_start: GL with the head start

seeds: 30
margin: 0.01
control: weak_only
comparisons:
  - [gl_head_start, weak_mixing]
  - [gl_head_start, gl_published]

presets:
  quick:
    seeds: 5
  paper:
    sequential: 5
    config: {head_start.steps: 1200}
