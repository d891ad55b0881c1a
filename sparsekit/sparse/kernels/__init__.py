"""The loops of batch OMP."""
