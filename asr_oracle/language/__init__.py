"""What is known of English: its numbers, and how they are said."""
