// A block of memory on the host or on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft {

// Subclasses own the memory and free it.
class Buffer {
 public:
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  int64_t bytes() const { return bytes_; }
  bool on_host() const { return on_host_; }
  // Null on a device, and perhaps when empty.
  std::byte* host() const { return host_; }

  // True if someone outside the library may change the contents, so that results must not alias it.
  bool is_mutable() const { return is_mutable_; }
  void mark_mutable() { is_mutable_ = true; }

 protected:
  Buffer(void* host, int64_t bytes)
      : host_(static_cast<std::byte*>(host)), bytes_(bytes), on_host_(true) {}
  // For device memory.
  explicit Buffer(int64_t bytes) : bytes_(bytes) {}

 private:
  std::byte* host_ = nullptr;
  int64_t bytes_;
  bool on_host_ = false;
  bool is_mutable_ = false;
};

using BufferPtr = std::shared_ptr<Buffer>;

// Host memory that belongs to someone else, who may ask to hear when it is no longer used.
class BorrowedBuffer final : public Buffer {
 public:
  BorrowedBuffer(void* host, int64_t bytes) : Buffer(host, bytes) { mark_mutable(); }
  ~BorrowedBuffer() override {
    if (release_ != nullptr) release_(release_data_);
  }

  void call_when_done(void (*release)(void*), void* data) {
    release_ = release;
    release_data_ = data;
  }

 private:
  void (*release_)(void*) = nullptr;
  void* release_data_ = nullptr;
};

}  // namespace weft
