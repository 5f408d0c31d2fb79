"""The contest: who is dealt what, and when."""
