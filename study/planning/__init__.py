"""Which runs a study needs, given what the ledger holds."""
