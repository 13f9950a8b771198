"""Users' files: reading their cells, deciding what their columns mean, and writing tables safely."""
