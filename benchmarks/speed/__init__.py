"""Every feature timed through every interface, beside a peer. `__main__` runs the parts."""
