"""What is known of English: its numbers, units and letters, and how they are said."""
