"""What all the questions share: the ways in, messages in Python's terms, and the base of results."""
