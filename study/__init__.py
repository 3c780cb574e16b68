"""Studies: planning runs, executing them on Tune, recording them and reporting on them."""
