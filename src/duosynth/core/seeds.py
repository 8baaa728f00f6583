"""Named random streams, so that no result depends on the order or place in which work runs."""

import hashlib
import json
import secrets

import numpy as np


def or_fresh(seed: int | None) -> int:
    return secrets.randbits(63) if seed is None else seed


def derive(seed: int, *names: str | int) -> int:
    """A 63-bit seed for the named piece of work, from which `seed` cannot be worked back."""
    digest = hashlib.sha256(json.dumps([seed, *names], default=int).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def stream(seed: int, *names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *names))
