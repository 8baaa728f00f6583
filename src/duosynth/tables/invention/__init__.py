"""Made-up values that look like a column's and equal none of them."""
