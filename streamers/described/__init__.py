"""Protocols that are described in TOML: the user's own, and those in `files/`."""
