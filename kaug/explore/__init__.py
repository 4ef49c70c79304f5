"""The web explorer: a page, and the JSON API under it."""
