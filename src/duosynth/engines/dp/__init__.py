"""The differentially private engine: select, measure with noise, fit a graphical model."""
