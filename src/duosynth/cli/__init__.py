"""Parse arguments, show progress and results, choose the exit code."""
