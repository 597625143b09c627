#include "src/os/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft {

AtomicFile::AtomicFile(const char* op, const std::string& path) : op_(op), path_(path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists) {
    // The rename would put a plain file in the place of a device or a pipe.
    if (!S_ISREG(old.st_mode)) fail(Code::kIo, op, ": ", Quoted{path}, " is not a regular file");
    char resolved[PATH_MAX];
    if (realpath(path.c_str(), resolved) == nullptr) fail_with_errno();
    path_ = resolved;
  }
  const size_t slash = path_.rfind('/');
  folder_ = slash == std::string::npos ? "./" : path_.substr(0, slash + 1);

  // Not mkstemp: its mode of 0600 cannot be widened to suit the umask without changing the umask.
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  constexpr int kMaxAttempts = 100;
  for (int attempt = 1; descriptor_ < 0; ++attempt) {
    temporary_ = cat(folder_, ".weft-", getpid(), "-", now_ns() + attempt, ".tmp");
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ < 0 && (errno != EEXIST || attempt == kMaxAttempts)) fail_with_errno();
  }
  // Some file systems have no permissions to set.
  if (exists) fchmod(descriptor_, mode);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(const void* data, size_t bytes) {
  const auto* next = static_cast<const char*>(data);
  while (bytes > 0) {
    const ssize_t written = ::write(descriptor_, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail_with_errno();
    next += written;
    bytes -= static_cast<size_t>(written);
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
  // Makes the rename itself last. Where a folder cannot be synced, either file is still whole.
  const int folder = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

void AtomicFile::fail_with_errno() const {
  const std::string reason = std::generic_category().message(errno);
  fail(Code::kIo, op_, ": cannot write ", Quoted{path_}, ": ", reason);
}

}  // namespace weft
