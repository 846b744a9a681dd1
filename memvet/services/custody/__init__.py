"""Export, import, backup, restore and the master keys."""
