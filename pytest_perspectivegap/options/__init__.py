"""The options that pytest, `evaluate`, the command and study files share: their table, and their parsers."""
