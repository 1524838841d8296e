"""The chat model and the embedder, with their errors in our words."""
