"""Work that fits many models."""
