"""The pictures of --plot. Importing any of these loads Matplotlib."""
