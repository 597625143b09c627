// The system's calls on files, by UTF-8 paths. After a failure, `last_error` gives the reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace weft {

// Those that the system takes. A slash is one everywhere.
extern const char* const kPathSeparators;

// The part of a path up to its last separator, with that; or "./".
inline std::string folder_of(const std::string& path) {
  const size_t separator = path.find_last_of(kPathSeparators);
  return separator == std::string::npos ? "./" : path.substr(0, separator + 1);
}

struct FileStatus {
  enum class Kind : uint8_t { kRegular, kFolder, kOther };
  Kind kind = Kind::kOther;
  int64_t bytes = 0;
  int64_t modified = 0;  // in the system's own unit
};

// An open file, or none.
class File {
 public:
  static constexpr size_t kMaxBytesAtOnce = size_t{1} << 30;

  File() = default;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  // It waits for nothing, not even on a named pipe. Others may still rename or delete the file.
  bool open_to_read(const std::string& path);
  // Fails if the path is taken. The permissions are those of `model`, if that file exists.
  bool create(const std::string& path, const std::string& model);

  std::optional<FileStatus> status() const;
  // These give the number of bytes done, or -1. Reading is thread-safe.
  int64_t read_some(int64_t offset, void* target, size_t bytes) const;
  int64_t write_some(const void* data, size_t bytes) const;
  // Waits until what was written is on the disk.
  bool sync() const;
  bool close();

 private:
  intptr_t handle_ = -1;
};

// These two follow symbolic links. A real path has slashes alone, and is empty after a failure.
std::optional<FileStatus> status_of(const std::string& path);
std::string real_path(const std::string& path);
// Renames a file within its folder, in one step that lasts.
bool replace_file(const std::string& from, const std::string& to);
void remove_file(const char* path) noexcept;
// Only its owner may add to it.
void make_folder(const std::string& path);

std::string last_error();
bool last_error_was_taken_path();

}  // namespace weft
