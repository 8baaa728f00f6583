"""The holdout, the filters that need real rows, the gate and the bundle."""
