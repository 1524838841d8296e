"""The archive, and what is derived from it: recall, facts and summaries."""
