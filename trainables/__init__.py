"""What runs on Ray's workers: thin wrappers of sedcore's trainers."""
