"""Prompt generators: finding one, the built-in ones, and running one on a case."""
