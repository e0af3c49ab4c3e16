"""The rules of a step on a group of effects."""
