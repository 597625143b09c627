// The files of a cache folder. Each is replaced atomically, so processes may share the folder, and
// ends in a checksum of its key and contents, so a stale, cut or damaged one counts as absent.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "src/core/hash.h"

namespace weft::opencl {

class CacheFolder {
 public:
  // With an empty path, nothing is ever found.
  explicit CacheFolder(std::string path) : path_(std::move(path)) {}

  bool is_set() const { return !path_.empty(); }
  std::string path_of(const Hash& key, std::string_view extension) const;

  std::optional<std::string> read(const Hash& key, std::string_view extension) const;
  // Makes the folder if need be. Fails with Code::kIo.
  void write(const Hash& key, std::string_view extension, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace weft::opencl
