"""What the tasks on images share: reading a set, decoding its pictures and training a small network."""
