"""Failures that are not bad input."""


class StudyError(RuntimeError):
    """The study cannot go on. The message says why, and what to do."""
