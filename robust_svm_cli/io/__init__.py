"""Bytes in and safe files out. Every format is read as the one Table; nothing here knows of models."""
