"""The renderers. Each writes a table in one format, and knows nothing of any view."""
