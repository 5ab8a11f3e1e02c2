"""Learned planners for inference: an encoder and a search, without Lightning."""
