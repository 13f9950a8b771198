"""Keeping an experiment in SQLite or PostgreSQL."""
