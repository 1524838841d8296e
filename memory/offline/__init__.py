"""Answers with no model."""
