"""The pretrained sparse encoder: its network, its weights, and their training."""
