"""What we write for people: the terminal's lines, Markdown, tables, the HTML page and the JSON report."""
