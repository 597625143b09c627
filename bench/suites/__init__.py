"""What is asked: each module is a suite of bench/run."""
