"""Learning platforms, with one file for each, and other graders."""
