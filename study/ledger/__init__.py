"""The one source of truth: what ran, and which runs make up each study."""
