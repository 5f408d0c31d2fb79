"""What joins the simulation to the analysis: runs, fits, plans and reproductions."""
