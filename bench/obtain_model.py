"""Downloads or converts one of the benchmarks' models, unless that is done, and prints its path."""

import os
import sys

from harness import CACHE, obtain_model

if __name__ == "__main__":
    # The converters' progress goes to standard error.
    with open(os.dup(1), "w") as result:
        os.dup2(2, 1)
        print(obtain_model(CACHE / "models", sys.argv[1]), file=result)
