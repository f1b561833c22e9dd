"""The kinds of finding that compare the ranks' pace, one in each file."""
