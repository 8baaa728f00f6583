"""Ways to build a training set from synthetic rows, each scored on the same real holdout."""
