"""Readers of older stored speaker models. Only `storage` imports them."""
