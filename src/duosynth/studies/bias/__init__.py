"""The BAF paper's bias variants, for any model and any protected group."""
