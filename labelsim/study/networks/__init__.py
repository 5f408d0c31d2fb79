"""Tasks from images, and the networks trained on their labels."""
