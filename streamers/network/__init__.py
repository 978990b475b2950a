"""The way to a remote endpoint: secrets, headers, certificates, proxies and sockets."""
