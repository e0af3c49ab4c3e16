"""`onceward config apply --dry-run --replay`: the past, decided again."""
