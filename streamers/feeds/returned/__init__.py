"""Captions that come back with the media, placed by finding its sound in what we played."""
