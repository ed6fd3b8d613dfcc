"""How good the policies and roll-outs of a run are."""
