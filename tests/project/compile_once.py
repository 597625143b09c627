"""A compiler launcher for consumer_test.py: compile_once.py STORE COMPILER ARGUMENT...

That test builds the library in several folders. Each build preprocesses with its own paths and
macros, but a text that was compiled before is not compiled again, and none is optimised. ccache
cannot do this, since its key holds the paths of the sources from the build folder.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def main(store, command):
    if "-c" not in command or "-MD" not in command:  # a link, or a check of Meson's
        os.execvp(command[0], command)
    command = [word for word in command if not re.fullmatch(r"-O.|-g", word)]
    output = Path(command[command.index("-o") + 1])

    # This also writes the list of headers, which the build tool expects.
    subprocess.run([*command, "-E", "-P"], check=True)
    flags = [word for word in command if re.match(r"-(std=|m|f(?!diagnostics))", word)]
    key = hashlib.sha256(output.read_bytes() + " ".join(flags).encode()).hexdigest()
    stored = store / f"{key}.o"
    if stored.exists():
        stored.touch()
        shutil.copyfile(stored, output)
    else:
        subprocess.run(command, check=True)
        os.replace(shutil.copyfile(output, store / f"{os.getpid()}.part"), stored)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
