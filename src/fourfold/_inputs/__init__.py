"""The rules for the user's input, each written once: how it is read, and what is refused."""
