"""The relational operators, from frames to a frame."""
