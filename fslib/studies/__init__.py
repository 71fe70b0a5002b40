"""What the notebooks call: for each, a protocol, its figures and its claims."""
