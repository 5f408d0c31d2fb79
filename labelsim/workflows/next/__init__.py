"""Running a plan on a real platform, batch by batch."""
