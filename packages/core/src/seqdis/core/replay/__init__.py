"""What a CUDA graph does for a GPU, for the CPU: record a function's kernels, and run only those.

A step of a small model spends about half its time in Python, autograd, views and allocation.
"""
