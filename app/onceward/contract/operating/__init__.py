"""What an operator is shown of an incident, and asks for."""
