"""Studies: several runs from one file, under one spending cap."""
