"""How many bad rows a model survives: what is proven, and what attacks show."""
