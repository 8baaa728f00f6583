"""The privacy attacks. Each sets its success on training rows against a held-out control."""
