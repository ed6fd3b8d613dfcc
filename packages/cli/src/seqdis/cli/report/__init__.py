"""`report.html`: one page that holds all it needs. Its sections are registered components."""
