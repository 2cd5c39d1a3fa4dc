"""What a judge is asked, how its reply is read, and whether to believe it. See docs/judge.md."""
