"""Reading and writing dumps and manifests."""
