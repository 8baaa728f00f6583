"""The user's model: a schema, class counts and an engine."""
