"""Pure functions on text. Each language's words and phrases are one file in data/."""
