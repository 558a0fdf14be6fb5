"""Track files, starting boxes, and what is made from them."""
