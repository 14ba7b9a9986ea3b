"""The transport of `model()`: litellm, in a child process."""
