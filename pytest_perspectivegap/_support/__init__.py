"""Helpers that know nothing of the product: files, digests, text, and calls between processes."""
