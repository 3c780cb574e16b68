description: The eight systems of the Guided Learning paper's Tables 1 and 2.
method: guided_learning

settings:
  mean_teacher: {method: mean_teacher}
  ps_weak_only: {method: weak_only}
  pt_weak_only: {method: weak_only, model: teacher, select_by: tagging_f1} # it finds few events
  gl_1: {gamma: 1.0}
  gl_0.999: {gamma: 0.999}
  gl_0.998: {gamma: 0.998}
  gl_0.997: {gamma: 0.997}
  gl_0.999_same_shape: {gamma: 0.999, teacher_architecture: student}

labels:
  mean_teacher: Mean Teacher
  ps_weak_only: PS, weak labels
  pt_weak_only: PT, weak labels
  gl_1: GL, γ = 1
  gl_0.999: GL, γ = 0.999
  gl_0.998: GL, γ = 0.998
  gl_0.997: GL, γ = 0.997
  gl_0.999_same_shape: GL-0.999*

seeds: 30
margin: 0.01
metric: event_f1 # as the paper decodes
control: ps_weak_only

presets:
  quick:
    seeds: 5
    settings:
      pt_weak_only: {mixing: true} # the PT that Guided Learning has here
  paper:
    # As published: the best tagger is kept, and an epoch is one pass over the clips in use.
    config: {select_by: tagging_f1, same_budget: false}
