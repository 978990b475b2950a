"""Watching channels and recordings that come with no transcript; start reading at `job.py`."""
