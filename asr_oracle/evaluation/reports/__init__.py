"""An evaluation for people and programs to read: a summary, tables, JSON and an HTML page."""
