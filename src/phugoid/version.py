"""The version, in a module of its own so that every layer can read it."""

VERSION = "0.1.0"
