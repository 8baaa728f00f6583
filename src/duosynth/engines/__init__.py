"""Generators of numbers and category codes."""
