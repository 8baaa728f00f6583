"""Read and write tables; turn their columns into numbers and codes, and back."""
