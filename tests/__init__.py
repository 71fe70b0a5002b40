"""A package, so that a `tests` that some library installs cannot hide the helpers here."""
