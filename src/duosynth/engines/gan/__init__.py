"""Generative adversarial networks: three games, played by one training loop.

Every batch here is feature-major, one column for each table row. A field's entries are then
contiguous, and a softmax over a few categories vectorises along the batch.
"""
