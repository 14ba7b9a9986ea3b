"""Figures and statistics: the summary of one run, and the test of whether one run is worse than another."""
