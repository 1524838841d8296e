"""One file for each format that we read or write."""
