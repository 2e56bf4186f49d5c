"""`bill`, `tune` and `replay`: the reports that are made from agents' transcripts."""
