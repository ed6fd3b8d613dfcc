"""What only stored runs need: migrations, and forward passes. Nothing here trains or searches."""
