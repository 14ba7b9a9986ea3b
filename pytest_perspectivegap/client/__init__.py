"""Calls to models: each is replayed, or else reserved, sent, settled and recorded. Start reading at `client.py`."""
