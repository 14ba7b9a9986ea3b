"""The regression gate: the baseline file, the rules that hold a run against it, and the verdict."""
