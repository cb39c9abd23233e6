"""Word lists, date expressions and our own phrases, in a file for each language."""
