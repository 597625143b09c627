#include "src/onnx/proto/pinned_file.h"

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 0  // its loop is slow unless inlined, and this folder is built for size
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "src/core/shape.h"

namespace weft::onnx {
namespace {

constexpr int64_t kBlockBytes = 8 << 10;
// Read at once, and still in the cache when it is digested.
constexpr int64_t kChunkBytes = 16 * kBlockBytes;

uint64_t digest_of_block(std::span<const std::byte> blocks, int64_t start) {
  const int64_t bytes = std::min<int64_t>(kBlockBytes, std::ssize(blocks) - start);
  return XXH3_64bits(blocks.data() + start, static_cast<size_t>(bytes));
}

}  // namespace

int64_t PinnedFile::pinned_bytes() const {
  return std::min(std::ssize(digests_) * kBlockBytes, file_.bytes());
}

void PinnedFile::pin(int64_t end) {
  const int64_t last = std::min(round_up(end, kBlockBytes), file_.bytes());
  std::vector<std::byte> chunk;
  while (pinned_bytes() < last) {
    chunk.resize(static_cast<size_t>(std::min(kChunkBytes, last - pinned_bytes())));
    file_.read(pinned_bytes(), chunk.data(), std::ssize(chunk));
    for (int64_t start = 0; start < std::ssize(chunk); start += kBlockBytes) {
      digests_.push_back(digest_of_block(chunk, start));
    }
  }
}

void PinnedFile::read_blocks(int64_t offset, std::span<std::byte> target) const {
  file_.read(offset, target.data(), std::ssize(target));
  for (int64_t start = 0; start < std::ssize(target); start += kBlockBytes) {
    const auto block = static_cast<size_t>((offset + start) / kBlockBytes);
    if (digest_of_block(target, start) != digests_[block]) file_.fail_changed();
  }
}

void PinnedFile::read(int64_t offset, void* target, int64_t bytes) const {
  auto* next = static_cast<std::byte*>(target);
  const int64_t end = offset + bytes;
  while (offset < std::min(end, pinned_bytes())) {
    const int64_t skipped = offset % kBlockBytes;
    const int64_t left = std::min(end, pinned_bytes()) - offset;
    int64_t taken = std::min(kChunkBytes, left - left % kBlockBytes);
    if (skipped == 0 && taken > 0) {
      read_blocks(offset, {next, static_cast<size_t>(taken)});
    } else {
      std::array<std::byte, kBlockBytes> block;
      const int64_t block_bytes = std::min(kBlockBytes, file_.bytes() - (offset - skipped));
      read_blocks(offset - skipped, {block.data(), static_cast<size_t>(block_bytes)});
      taken = std::min(left, block_bytes - skipped);
      std::memcpy(next, block.data() + skipped, static_cast<size_t>(taken));
    }
    next += taken;
    offset += taken;
  }
  file_.read(offset, next, end - offset);
}

}  // namespace weft::onnx
