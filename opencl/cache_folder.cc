#include "opencl/cache_folder.h"

#include <cstring>

#include "src/core/error.h"
#include "src/os/atomic_file.h"
#include "src/os/input_file.h"

namespace weft::opencl {
namespace {

constexpr int64_t kMaxFileBytes = int64_t{256} << 20;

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

// Empty on any failure.
std::string read_or_nothing(const std::string& path) {
  try {
    const InputFile file(path);
    if (file.bytes() > kMaxFileBytes) return {};
    std::string bytes(static_cast<size_t>(file.bytes()), '\0');
    file.read(0, bytes.data(), file.bytes());
    return bytes;
  } catch (const Error&) {
    return {};
  }
}

// A failure shows when the file is written.
void make_folders(const std::string& path) {
  for (size_t end = 1; end <= path.size(); ++end) {
    const bool ends_name = end == path.size() || std::strchr(kPathSeparators, path[end]) != nullptr;
    if (ends_name) make_folder(path.substr(0, end));
  }
}

}  // namespace

std::string CacheFolder::path_of(const Hash& key, std::string_view extension) const {
  return cat(path_, "/", hex_of(key), ".", extension);
}

std::optional<std::string> CacheFolder::read(const Hash& key, std::string_view extension) const {
  if (!is_set()) return std::nullopt;
  std::string bytes = read_or_nothing(path_of(key, extension));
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
