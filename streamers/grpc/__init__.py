"""Protocols that are one streaming gRPC call."""
