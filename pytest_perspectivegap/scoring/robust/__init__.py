"""The `robust` scorer, which finds what really reaches each role."""
