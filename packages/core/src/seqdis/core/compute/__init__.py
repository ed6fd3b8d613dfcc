"""Devices, ranks, and tensors as bytes."""
