"""The savings report and the transcript replay, with their views."""
