"""Live HLS, by our own fetching, which alone can tell when each segment came."""
