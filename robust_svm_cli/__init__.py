"""Support vector machines that survive wrong labels and wild rows."""

__version__ = "0.1.0"
