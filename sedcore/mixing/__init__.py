"""Labelled soundscapes from isolated sounds, recorded or synthesised."""
