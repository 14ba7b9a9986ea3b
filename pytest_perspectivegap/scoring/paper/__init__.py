"""The `paper` scorer, which reproduces the reference."""
