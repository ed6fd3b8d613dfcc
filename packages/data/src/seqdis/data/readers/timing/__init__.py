"""The times of a table's rows: their order, rate and gaps."""
