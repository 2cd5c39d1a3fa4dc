"""Would this suite notice a bad agent? Plants faults in good runs, and scores them again."""
