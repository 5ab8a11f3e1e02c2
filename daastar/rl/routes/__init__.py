"""Routes of straight legs among box buildings. Points are metres along (z, row, col)."""
