"""What the notebooks for users' own data call."""
