"""Frame encoders and their decoders."""
