"""Everything that a user can declare, as frozen, validated data."""
