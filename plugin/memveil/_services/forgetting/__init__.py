"""What a request to forget takes, beyond what lineage tells."""
