"""Datasets made from known factors."""
