"""t-tests, corrections and power, on plain numbers."""
