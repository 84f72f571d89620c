"""Filing new mail into the folders that a person already has."""
