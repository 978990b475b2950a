"""A stand-in for a captioning service: a programme comes in, and goes back with CEA-608."""
