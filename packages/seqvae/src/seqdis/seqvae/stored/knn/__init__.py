"""The retired classifier of policies: k nearest neighbours among stored training steps."""
