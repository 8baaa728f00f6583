"""Files, databases and frames in; the same kind of table out."""
