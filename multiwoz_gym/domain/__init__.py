"""The world that every engine shares: acts, spaces, goals, the database and outcomes."""
