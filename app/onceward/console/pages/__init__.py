"""The pages about many effects, one module for each."""
