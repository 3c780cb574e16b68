"""MLflow, as a mirror of the ledger."""
