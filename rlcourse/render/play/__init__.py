"""A person plays an env in a notebook."""
