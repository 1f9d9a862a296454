"""The pictures of --plot. Matplotlib is loaded when one is drawn."""
