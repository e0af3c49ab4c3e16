"""The measures in which Onceward takes turns with other systems."""
