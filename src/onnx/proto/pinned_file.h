// An open file that gives the bytes it had when they were pinned, or an error. A file's times
// cannot promise that: a writer may restore one, and a rename changes the other. So pinning takes a
// digest of each block, and a read checks the blocks that it touches.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "src/os/input_file.h"

namespace weft::onnx {

// Thread-safe, but for `pin`.
class PinnedFile {
 public:
  explicit PinnedFile(std::string path) : file_(std::move(path)) {}

  const InputFile& file() const { return file_; }
  // Pins all bytes before `end`. Each is read once, however many tensors claim it.
  void pin(int64_t end);
  void read(int64_t offset, void* target, int64_t bytes) const;

 private:
  int64_t pinned_bytes() const;
  // `offset` starts a block, and the target ends with one.
  void read_blocks(int64_t offset, std::span<std::byte> target) const;

  InputFile file_;
  std::vector<uint64_t> digests_;
};

}  // namespace weft::onnx
