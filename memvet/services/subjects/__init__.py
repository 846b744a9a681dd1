"""What is remembered about one person, and what they can do about it themselves."""
