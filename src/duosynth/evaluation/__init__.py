"""Fidelity, utility, fairness and privacy attacks: tables in, typed results out."""
