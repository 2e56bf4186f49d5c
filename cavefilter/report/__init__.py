"""`gain`, and what all reports share: their selection, wording, terminal tables and pages."""
