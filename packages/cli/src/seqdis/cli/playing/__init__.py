"""A simulation in a window, steered from the keyboard."""
