"""The differentially private way from a table to a model. Rows are seen only through a vault."""
