description: What a frozen encoder adds, inside the DCASE baseline and as Guided Learning's teacher.

settings:
  crnn: {method: crnn}
  crnn_encoder: {method: crnn}
  weak_only: {method: weak_only}
  gl_encoder: # PT is a head on the encoder, frozen after its head start
    method: guided_learning
    mixing: false
    head_start: {steps: 400, learning_rate: 0.003, rate_after: 0}

labels:
  crnn: CRNN
  crnn_encoder: CRNN with the encoder
  weak_only: PS, weak labels
  gl_encoder: GL, PT on the encoder

seeds: 30
margin: 0.01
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
    sequential: 5
    settings:
      crnn_encoder: {encoder: MIT/ast-finetuned-audioset-10-10-0.4593}
      gl_encoder: {encoder: MIT/ast-finetuned-audioset-10-10-0.4593, head_start: {steps: 3000}}
