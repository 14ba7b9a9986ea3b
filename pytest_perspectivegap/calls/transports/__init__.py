"""How a request travels: through litellm, or caught on its way out of the user's own HTTP client."""
