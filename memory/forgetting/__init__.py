"""Erasing messages with all that came from them."""
