"""Sound event detection with no Ray, Optuna or MLflow in it."""
