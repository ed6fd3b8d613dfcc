"""The policies of format 1, which label a step by its nearest neighbours among stored steps."""
