"""The torch side of training: networks, losses and algorithms."""
