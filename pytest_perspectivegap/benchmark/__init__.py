"""Scenarios, data sets and rendering."""
