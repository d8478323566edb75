"""The background behind objects that move away, without them and their shadows."""
