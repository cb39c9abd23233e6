"""From an app's document to its stored passages."""
