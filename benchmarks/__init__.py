"""The product beside plain baselines: `python -m benchmarks [NAME] [--json]`."""
