"""Facts and preferences, worked out from the archive."""
