"""The routes of the API, a file for each kind of work."""
