"""Scoring with no transcript: the words that were found in the sound stand in for one."""
