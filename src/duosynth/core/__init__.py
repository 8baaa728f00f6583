"""Errors, seeds, progress, the executor seam, and safe files."""
