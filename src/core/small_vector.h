// A vector of fixed capacity that avoids the heap when that capacity is small.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace weft {

template <class T, size_t kInline = 4>
class SmallVector {
 public:
  explicit SmallVector(size_t capacity)
      : capacity_(capacity),
        data_(capacity > kInline ? std::allocator<T>().allocate(capacity) : inline_.items) {}
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;
  ~SmallVector() {
    std::destroy_n(data_, size_);
    if (capacity_ > kInline) std::allocator<T>().deallocate(data_, capacity_);
  }

  // There must be room.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    std::construct_at(data_ + size_, std::forward<Args>(args)...);
    return data_[size_++];
  }

  size_t size() const { return size_; }
  T& operator[](size_t index) { return data_[index]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

 private:
  union Storage {
    Storage() {}
    ~Storage() {}
    T items[kInline];
  };

  Storage inline_;
  size_t capacity_;
  size_t size_ = 0;
  T* data_;
};

}  // namespace weft
