"""Reports as text and files. Nothing here computes a figure."""
