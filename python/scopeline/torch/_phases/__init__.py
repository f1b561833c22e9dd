"""Works out a program's steps and phases from what the integrations see of it."""
