"""Tasks from tables, and the learners and display policies that steer a contest."""
