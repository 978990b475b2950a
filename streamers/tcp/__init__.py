"""Protocols that travel over a plain TCP socket, or over TLS."""
