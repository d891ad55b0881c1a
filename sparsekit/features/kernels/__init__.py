"""The loops from samples to mel bands. Each lane of a vector holds another frame."""
