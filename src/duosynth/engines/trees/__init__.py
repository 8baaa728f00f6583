"""The default engine: each column given the earlier ones, by boosted trees."""
