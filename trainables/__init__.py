"""What runs on Ray's workers: the methods, and the Tune Trainable around them."""
