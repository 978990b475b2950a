"""A package, so that the browser closes after these tests, and frees the event loop."""
