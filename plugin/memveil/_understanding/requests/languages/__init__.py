"""The wordings of requests, a file to a language."""
