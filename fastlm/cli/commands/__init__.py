"""A module for each command, or for a few that need the same imports. `app` lists them."""
