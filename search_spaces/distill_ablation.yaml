description: What the curriculum, the loss mask and the augmentation each add to distillation.
method: distillation

settings:
  vanilla_kd: {order: all, mask: none, augmentation: none}
  easy_event_custom: {order: easy, mask: event, augmentation: custom}
  hard_event_custom: {order: hard, mask: event, augmentation: custom}
  all_event_custom: {order: all, mask: event, augmentation: custom}
  easy_event_standard: {order: easy, mask: event, augmentation: standard}
  easy_event_none: {order: easy, mask: event, augmentation: none}
  easy_segment_custom: {order: easy, mask: segment, augmentation: custom}
  easy_none_custom: {order: easy, mask: none, augmentation: custom}

labels:
  vanilla_kd: Vanilla distillation
  easy_event_custom: All three techniques
  hard_event_custom: Harder clips first
  all_event_custom: No curriculum
  easy_event_standard: Standard SpecAugment
  easy_event_none: No augmentation
  easy_segment_custom: Segment mask
  easy_none_custom: No mask

seeds: 10
margin: 0.01
metric: event_f1 # as the poster decodes
comparisons:
  - [easy_event_custom, all_event_custom]
  - [hard_event_custom, all_event_custom]
  - [easy_event_custom, hard_event_custom]
  - [easy_event_custom, easy_event_standard]
  - [easy_event_custom, easy_event_none]
  - [easy_event_standard, easy_event_none]
  - [easy_event_custom, easy_segment_custom]
  - [easy_segment_custom, easy_none_custom]
also_on_validation: true

presets:
  quick:
    seeds: 5
