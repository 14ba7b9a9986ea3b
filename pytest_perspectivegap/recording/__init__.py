"""Recordings: the file format, the store, and how a request finds its recording."""
