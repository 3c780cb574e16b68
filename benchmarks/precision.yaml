description: Does bfloat16 cost event F1?
method: guided_learning
settings:
  bfloat16: {precision: bfloat16}
  float32: {precision: float32}
seeds: 30
control: float32
