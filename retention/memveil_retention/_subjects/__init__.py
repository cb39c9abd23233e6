"""From a user id to a subject and its keys, with its consent and its audit log."""
