"""The one scheduling loop, with its queue and its two drivers: offline and live."""
