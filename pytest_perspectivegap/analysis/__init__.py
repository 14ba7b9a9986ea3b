"""Results, summaries, statistics, the baseline and the gate."""
