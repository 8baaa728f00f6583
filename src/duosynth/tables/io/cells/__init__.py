"""Text cells to typed columns and back, remembering how each column was spelled."""
