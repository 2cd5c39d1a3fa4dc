"""Statistics, written out so that a report need not import SciPy, and tested against it."""
