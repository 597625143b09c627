"""The other side of each comparison. Each script runs in a process of its own."""
