"""Running what the plan lacks, on an embedded Ray or on a cluster."""
