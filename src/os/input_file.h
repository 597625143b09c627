// A regular file, open for reading. It is never mapped, because truncating a mapped file kills its
// reader. Every failure has Code::kIo, and names the path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/os/file_kind.h"
#include "src/os/files.h"

namespace weft {

// Thread-safe.
class InputFile {
 public:
  // Refuses a folder, a pipe or a device, without waiting for it.
  explicit InputFile(std::string path);

  // When it was opened.
  int64_t bytes() const { return opened_.bytes; }
  // The range must lie within those.
  void read(int64_t offset, void* target, int64_t bytes) const;
  // What it looks like, for an error's message.
  std::optional<FileKind> kind() const;

  // Fails if its size or modification time is not what it was.
  void check_unchanged() const;
  [[noreturn]] void fail_changed() const;

 private:
  [[noreturn]] void fail_to(const char* verb) const;

  std::string path_;
  File file_;
  FileStatus opened_;
};

}  // namespace weft
