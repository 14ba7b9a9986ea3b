"""Model calls, their limits and their recordings."""
