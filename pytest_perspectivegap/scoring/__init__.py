"""The two scorers and the metrics."""
