#include "src/os/allocator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "src/core/error.h"
#include "src/core/float_mode.h"
#include "src/core/sanitizer.h"
#include "src/os/system.h"

namespace weft {
namespace {

// Up to this size the data lives in the buffer object, which saves an allocation.
constexpr int64_t kInlineBytes = 56;
constexpr int64_t kMinSpareBytes = int64_t{32} << 10;
constexpr int64_t kMaxSpareBytes = int64_t{128} << 20;

constexpr size_t kHugePageBytes = size_t{2} << 20;

// A block that starts at a huge page. Those take far less time to fault in, and to stream through.
// Its last part keeps small pages, so that no memory is wasted.
void* map_large(size_t bytes) {
  void* mapping = map_pages(bytes + kHugePageBytes);
  if (mapping == nullptr) return nullptr;
  const size_t shift = kHugePageBytes - reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  std::byte* block = static_cast<std::byte*>(mapping) + shift;
  // The address of the mapping is kept just before the block.
  std::memcpy(block - sizeof mapping, static_cast<const void*>(&mapping), sizeof mapping);
  prefer_huge_pages(block, bytes / kHugePageBytes * kHugePageBytes);
  return block;
}

void unmap_large(void* block, size_t bytes) {
  void* mapping = nullptr;
  std::memcpy(static_cast<void*>(&mapping), static_cast<std::byte*>(block) - sizeof mapping,
              sizeof mapping);
  unmap_pages(mapping, bytes + kHugePageBytes);
}

class InlineBuffer final : public Buffer {
 public:
  explicit InlineBuffer(int64_t bytes) : Buffer(data_, bytes) {
    poison(host() + bytes, static_cast<size_t>(kInlineBytes - bytes));
  }

 private:
  alignas(8) std::byte data_[kInlineBytes] = {};
};

}  // namespace

class Allocator::OwnedBuffer final : public Buffer {
 public:
  OwnedBuffer(std::shared_ptr<Allocator> allocator, int64_t bytes)
      : Buffer(allocator->acquire(bytes), bytes), allocator_(std::move(allocator)) {}
  ~OwnedBuffer() override { allocator_->release({host(), bytes()}); }

 private:
  std::shared_ptr<Allocator> allocator_;
};

BufferPtr Allocator::allocate(int64_t bytes) {
  if (bytes <= kInlineBytes) return std::make_shared<InlineBuffer>(bytes);
  return std::make_shared<OwnedBuffer>(shared_from_this(), bytes);
}

void* Allocator::acquire(int64_t bytes) {
  int64_t before = bytes_in_use();
  do {
    if (bytes > limit_bytes_ - before || bytes > PTRDIFF_MAX) {
      fail(Code::kOutOfMemory, "allocating ", bytes, " bytes beside the ", before,
           " in use would pass the context's memory limit of ", limit_bytes_);
    }
  } while (!bytes_in_use_.compare_exchange_weak(before, before + bytes, std::memory_order_relaxed));

  void* memory = bytes >= kMinSpareBytes ? take_spare(bytes) : nullptr;
  if (memory == nullptr) memory = allocate_block(bytes);
  if (memory == nullptr) {
    bytes_in_use_.fetch_sub(bytes, std::memory_order_relaxed);
    fail(Code::kOutOfMemory, "out of memory: cannot allocate ", bytes, " bytes");
  }
  int64_t peak = peak_bytes();
  while (peak < before + bytes && !peak_bytes_.compare_exchange_weak(peak, before + bytes)) {
  }
  return memory;
}

void Allocator::release(Block block) {
  bytes_in_use_.fetch_sub(block.bytes, std::memory_order_relaxed);
  const int64_t budget = std::min(kMaxSpareBytes, limit_bytes_ / 16);
  // A host with its own allocator gets its memory back at once. The lock is never waited for: after
  // a fork its holder may be gone.
  const bool keep = !kAddressSanitizer && hooks_.free == nullptr && block.bytes >= kMinSpareBytes;
  if (!keep || block.bytes > budget || !spares_mutex_.try_lock()) return free_block(block);

  const std::lock_guard lock(spares_mutex_, std::adopt_lock);
  while (spare_count_ == spares_.size() || spare_bytes_ + block.bytes > budget) {
    free_block(spares_[0]);
    spare_bytes_ -= spares_[0].bytes;
    std::copy(spares_.begin() + 1, spares_.begin() + spare_count_--, spares_.begin());
  }
  spares_[spare_count_++] = block;
  spare_bytes_ += block.bytes;
}

void* Allocator::take_spare(int64_t bytes) {
  const std::unique_lock lock(spares_mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return nullptr;
  for (size_t i = spare_count_; i-- > 0;) {
    if (spares_[i].bytes != bytes) continue;
    void* memory = spares_[i].memory;
    spare_bytes_ -= bytes;
    std::copy(spares_.begin() + i + 1, spares_.begin() + spare_count_--, spares_.begin() + i);
    return memory;
  }
  return nullptr;
}

void Allocator::trim() {
  const std::unique_lock lock(spares_mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return;
  while (spare_count_ > 0) free_block(spares_[--spare_count_]);
  spare_bytes_ = 0;
}

void* Allocator::allocate_block(int64_t bytes) const {
  const auto size = static_cast<size_t>(bytes);
  if (hooks_.allocate != nullptr) {
    const FloatMode plain_mode;  // the host's code must not run in the kernels' mode
    return hooks_.allocate(hooks_.user_data, size, kAlignment);
  }
  if constexpr (kAddressSanitizer) {
    // It sees overruns and late uses only of a block that is exactly one of its own.
    return ::operator new(size, std::align_val_t{kAlignment}, std::nothrow);
  }
  if (size >= kHugePageBytes) return map_large(size);
  // Aligning by hand is several times quicker than aligned_alloc. The byte before the block holds
  // its distance from the start of the allocation.
  auto* start = static_cast<unsigned char*>(std::malloc(size + kAlignment));
  if (start == nullptr) return nullptr;
  const size_t shift = kAlignment - reinterpret_cast<uintptr_t>(start) % kAlignment;
  start[shift - 1] = static_cast<unsigned char>(shift);
  return start + shift;
}

void Allocator::free_block(Block block) const {
  const auto size = static_cast<size_t>(block.bytes);
  if (hooks_.free != nullptr) {
    unpoison(block.memory, size);  // the host may use it again
    const FloatMode plain_mode;
    return hooks_.free(hooks_.user_data, block.memory, size, kAlignment);
  }
  if constexpr (kAddressSanitizer) {
    return ::operator delete(block.memory, std::align_val_t{kAlignment});
  }
  if (size >= kHugePageBytes) return unmap_large(block.memory, size);
  auto* aligned = static_cast<unsigned char*>(block.memory);
  std::free(aligned - aligned[-1]);
}

}  // namespace weft
