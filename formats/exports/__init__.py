"""Exports of conversations, one file a format."""
