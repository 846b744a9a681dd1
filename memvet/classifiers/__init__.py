"""Text in, findings or vectors out. Knows no tenant and no store."""
