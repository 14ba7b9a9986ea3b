"""What people and other tools read: terminal, JSON, Markdown, HTML and other runners' files."""
