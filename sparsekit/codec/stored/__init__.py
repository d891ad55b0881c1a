"""Decoders of the formats that earlier releases wrote. Only the registry imports them."""
