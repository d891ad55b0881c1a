"""The `pooled` system, which needs no pretraining."""
