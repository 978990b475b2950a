"""Feeds that bring text and no media, so that captions are timed by their arrival."""
