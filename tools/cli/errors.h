// The two ways in which the command fails. main() turns them into a message and an exit status.
#pragma once

#include <stdexcept>

namespace weft::cli {

// The work could not be done: exit status 1, as for a weft::Error.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line is wrong whatever the files hold: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weft::cli
