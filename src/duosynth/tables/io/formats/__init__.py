"""One module for each format that a table can be kept in."""
