"""From chat messages to candidates, each under the source of the words that it came from."""
