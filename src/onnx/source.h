// Where a model's bytes come from: the caller's memory, an open file, or external data beside it.
//
// Files are read with pread and never mapped, because truncating a mapped file kills its reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/core/file_kind.h"

namespace weft::onnx {

struct ByteRange {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t end() const { return offset + bytes; }
};

// Thread-safe.
class Source {
 public:
  // Borrows the memory.
  explicit Source(std::span<const std::byte> memory)
      : memory_(memory.data()), bytes_(static_cast<int64_t>(memory.size())) {}
  explicit Source(const std::string& path);

  int64_t bytes() const { return bytes_; }
  bool is_file() const { return file_.number >= 0; }
  void read(ByteRange range, void* target) const;
  // What it looks like, for an error's message.
  std::optional<FileKind> kind() const;

  // Fails if the file was written to after it was opened.
  void check_unchanged() const;
  // File times are coarse. This waits out the tick in which a fresh file was written, so that
  // check_unchanged notices any write from now on.
  void settle() const;

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();
    int number = -1;
  };

  [[noreturn]] void fail_changed() const;

  const std::byte* memory_ = nullptr;
  int64_t bytes_ = 0;
  Descriptor file_;
  std::string path_;
  int64_t modified_ns_ = 0;
};

using SourcePtr = std::shared_ptr<const Source>;

// The files that a model may name as external data: those inside its folder.
class ExternalFiles {
 public:
  // Refuses every file.
  ExternalFiles() = default;
  static ExternalFiles inside(const std::string& folder);
  // The model's folder and, if the model is a symbolic link, the folder of its target.
  static ExternalFiles beside(const std::string& model_path);

  struct File {
    SourcePtr source;
    bool may_stay_open = false;  // false once a model has taken its share of file descriptors
  };
  File open(const std::string& location);

 private:
  std::string resolve(const std::string& location) const;

  std::vector<std::string> folders_;
  std::map<std::string, SourcePtr> open_files_;
};

}  // namespace weft::onnx
