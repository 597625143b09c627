"""What makes the models that the suites run."""
