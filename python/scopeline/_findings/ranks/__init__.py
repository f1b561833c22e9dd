"""What is known of a job's ranks together: their pace, and where each stands."""
