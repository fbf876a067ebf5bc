"""The release number, kept apart so that any layer can read it."""

VERSION = "0.1.0"
