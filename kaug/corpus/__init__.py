"""From users' files to a sharded corpus of sentences."""
