"""Says what the blocks of memory that the allocators report are for, under memory=True."""
