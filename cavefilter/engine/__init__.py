"""Takes a result through filters, deltas and folds. Start reading at `pipeline.compact_text`."""
