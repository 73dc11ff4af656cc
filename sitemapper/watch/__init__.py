"""What changed: the one definition, the verdict on each page, and the diff made of them."""
