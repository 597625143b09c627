// Where a model's bytes come from: the caller's memory, an open file, or external data beside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/core/buffer.h"
#include "src/onnx/proto/pinned_file.h"

namespace weft::onnx {

struct ByteRange {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t end() const { return offset + bytes; }
};

// Thread-safe, but for `pin`.
class Source {
 public:
  // The memory may go once the model is loaded.
  explicit Source(std::span<const std::byte> memory) : memory_(memory) {}
  explicit Source(BufferPtr buffer)
      : memory_(buffer->host(), static_cast<size_t>(buffer->bytes())), buffer_(std::move(buffer)) {}
  explicit Source(const std::string& path) : file_(path) {}

  // Can it still be read after the load?
  bool is_lasting() const { return file_ || buffer_; }
  // The bytes where they lie, if that is in a buffer and at this alignment; otherwise null.
  BufferPtr view(ByteRange range, int64_t alignment) const;

  // As for an InputFile or a PinnedFile. Memory does not change.
  int64_t bytes() const { return file_ ? file_->file().bytes() : std::ssize(memory_); }
  void read(ByteRange range, void* target) const;
  std::optional<FileKind> kind() const;
  void check_unchanged() const {
    if (file_) file_->file().check_unchanged();
  }
  void pin(int64_t end) {
    if (file_) file_->pin(end);
  }

 private:
  std::span<const std::byte> memory_;
  BufferPtr buffer_;
  std::optional<PinnedFile> file_;
};

using SourcePtr = std::shared_ptr<Source>;

// The files that a model may name as external data: those inside its folder, but not hidden there.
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
