"""What follows the destruction of a key: the ledger, and the removal of the rows that it opened."""
