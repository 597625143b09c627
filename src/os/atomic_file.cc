#include "src/os/atomic_file.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft {

AtomicFile::AtomicFile(const char* op, const std::string& path) : op_(op), path_(path) {
  if (const std::optional<FileStatus> old = status_of(path)) {
    // The rename would put a plain file in the place of a device or a pipe.
    if (old->kind != FileStatus::Kind::kRegular) {
      fail(Code::kIo, op, ": ", Quoted{path}, " is not a regular file");
    }
    std::string resolved = real_path(path);
    if (resolved.empty()) fail_to_write();
    path_ = std::move(resolved);
  }
  constexpr int kMaxAttempts = 100;
  for (int attempt = 1;; ++attempt) {
    temporary_ = cat(folder_of(path_), ".weft-", process_id(), "-", now_ns() + attempt, ".tmp");
    if (file_.create(temporary_, path_)) return;
    if (!last_error_was_taken_path() || attempt == kMaxAttempts) fail_to_write();
  }
}

AtomicFile::~AtomicFile() {
  file_.close();
  if (!temporary_.empty()) remove_file(temporary_.c_str());
}

void AtomicFile::write(const void* data, size_t bytes) {
  const auto* next = static_cast<const char*>(data);
  while (bytes > 0) {
    const int64_t written = file_.write_some(next, std::min(bytes, File::kMaxBytesAtOnce));
    if (written <= 0) fail_to_write();
    next += written;
    bytes -= static_cast<size_t>(written);
  }
}

void AtomicFile::commit() {
  if (!file_.sync() || !file_.close() || !replace_file(temporary_, path_)) fail_to_write();
  temporary_.clear();
}

void AtomicFile::fail_to_write() const {
  const std::string reason = last_error();
  fail(Code::kIo, op_, ": cannot write ", Quoted{path_}, ": ", reason);
}

}  // namespace weft
