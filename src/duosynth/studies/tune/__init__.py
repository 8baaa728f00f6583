"""Searches on validation rows: the noise sweep, and tuning of the engine and the classifier."""
