"""Tables, pictures and the files that hold them."""
