#include "opencl/cache_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "src/core/atomic_file.h"
#include "src/core/error.h"

namespace weft::opencl {
namespace {

constexpr off_t kMaxFileBytes = off_t{256} << 20;

std::string hex_of(const Hash& hash) {
  std::string text;
  for (const uint64_t word : {hash.high, hash.low}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[word >> shift & 15];
  }
  return text;
}

std::string checksum_line(Hash key, std::string_view contents) {
  return hex_of(key.add(contents)) + "\n";
}

class InputFile {
 public:
  // Without O_NONBLOCK, a pipe in the file's place would make this wait for ever.
  explicit InputFile(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Empty on any failure.
  std::string read_all() const {
    struct stat file{};
    if (descriptor_ < 0 || fstat(descriptor_, &file) != 0) return {};
    if (!S_ISREG(file.st_mode) || file.st_size > kMaxFileBytes) return {};
    std::string bytes(static_cast<size_t>(file.st_size), '\0');
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t count = read(descriptor_, &bytes[done], bytes.size() - done);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return {};
      done += static_cast<size_t>(count);
    }
    return bytes;
  }

 private:
  int descriptor_;
};

// A failure shows when the file is written. Programs are code, so only their owner may add any.
void make_folders(const std::string& path) {
  for (size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || path[end] == '/') mkdir(path.substr(0, end).c_str(), 0755);
  }
}

}  // namespace

std::string CacheFolder::path_of(const Hash& key, std::string_view extension) const {
  return cat(path_, "/", hex_of(key), ".", extension);
}

std::optional<std::string> CacheFolder::read(const Hash& key, std::string_view extension) const {
  if (!is_set()) return std::nullopt;
  std::string bytes = InputFile(path_of(key, extension)).read_all();
  const size_t checksum_bytes = checksum_line(key, "").size();
  if (bytes.size() < checksum_bytes) return std::nullopt;
  const size_t size = bytes.size() - checksum_bytes;
  if (!bytes.ends_with(checksum_line(key, {bytes.data(), size}))) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

void CacheFolder::write(const Hash& key, std::string_view extension,
                        std::string_view contents) const {
  make_folders(path_);
  AtomicFile file("opencl cache", path_of(key, extension));
  file.write(contents);
  file.write(checksum_line(key, contents));
  file.commit();
}

}  // namespace weft::opencl
