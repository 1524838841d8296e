"""From a sum in words to its exact value."""
