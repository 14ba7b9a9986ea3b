"""Tables over several runs: building them, and writing them as Markdown, CSV or LaTeX."""
