"""SQLite, PostgreSQL, the checkpointers and the migrations: all the SQL."""
