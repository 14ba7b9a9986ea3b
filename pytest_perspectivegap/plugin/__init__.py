"""The pytest side: options, collection, fixtures and hooks."""
