"""What is kept on disk: originals, history, and what each context has seen."""
