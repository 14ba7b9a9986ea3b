"""One run: its settings, and the engine that owns the data, the scorer and the model."""
