"""Users' own filters: finding their files, checking them and running them."""
