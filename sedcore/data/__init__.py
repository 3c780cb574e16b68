"""From label files and audio to a `Corpus` of cached features."""
