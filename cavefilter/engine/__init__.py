"""Chooses filters, guards their results, folds repeats, stores originals and falls back."""
