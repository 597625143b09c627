// Replaces a file so that a crash or a full disk leaves either the old contents or the new.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "src/os/files.h"

namespace weft {

// Writes to a temporary file in the same folder, which `commit` renames; without a commit it is
// removed. An existing file keeps its permissions, and a symbolic link to it stays one. Failures
// have Code::kIo, and a message that starts with `op`.
class AtomicFile {
 public:
  AtomicFile(const char* op, const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(const void* data, size_t bytes);
  void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }
  void commit();

 private:
  [[noreturn]] void fail_to_write() const;

  const char* op_;
  std::string path_;
  std::string temporary_;  // empty once it is renamed
  File file_;
};

}  // namespace weft
