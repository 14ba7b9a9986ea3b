"""Filling the cassettes through a provider's batch API."""
