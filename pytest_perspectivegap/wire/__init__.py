"""The providers' protocols: all that knows their paths and fields."""
