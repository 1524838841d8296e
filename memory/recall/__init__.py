"""Finding the right message: an index in memory, and a pipeline of stages that score it."""
