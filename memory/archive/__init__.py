"""The only truth: each thread's tree, the sources of what is derived, and the jobs that wait."""
