"""A language model that looks for what the `robust` scorer's rules cannot find."""
