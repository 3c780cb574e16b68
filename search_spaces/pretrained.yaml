description: What a frozen encoder adds, inside the DCASE baseline and as Guided Learning's teacher.

settings:
  crnn: {method: crnn}
  crnn_encoder: {method: crnn}
  weak_only: {method: weak_only}
  gl_encoder: # PT is a head on the encoder, frozen after its head start
    method: guided_learning
    mixing: false
    head_start: {steps: 400, learning_rate: 0.003, rate_after: 0}

seeds: 30
comparisons:
  - [crnn_encoder, crnn]
  - [gl_encoder, weak_only]

presets:
  quick:
    seeds: 5
    settings:
      crnn_encoder: {encoder: openai/whisper-tiny}
      gl_encoder: {encoder: openai/whisper-tiny}
  paper:
    settings:
      crnn_encoder: {encoder: MIT/ast-finetuned-audioset-10-10-0.4593}
      gl_encoder: {encoder: MIT/ast-finetuned-audioset-10-10-0.4593, head_start: {steps: 3000}}
