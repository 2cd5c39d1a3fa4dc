"""HTML pages. Each is one file that works offline; templates/ and static/ hold their parts."""
