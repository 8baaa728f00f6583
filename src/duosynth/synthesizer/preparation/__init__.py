"""Optional steps, fitted on the training rows, that come before the schema."""
