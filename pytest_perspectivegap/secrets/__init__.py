"""Finding secrets, and keeping them out of recordings and output."""
