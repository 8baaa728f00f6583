"""Several engines on one split, in one report."""
