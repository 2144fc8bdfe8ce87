"""The identifiability question, its presolves and its `Report`."""
