"""Draw and render results. Computes no metric."""
