"""`onceward policy test`: example proposals, decided by a service that is thrown away."""
