"""Reading and writing files, for every edge that needs to."""
