"""Starting a network from the first random steps, so that an env's units do not matter."""
