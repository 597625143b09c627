# The tests of the Rust and Go bindings, against the shared library of this build folder.
