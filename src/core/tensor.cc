#include "src/core/tensor.h"

namespace weft {
namespace {

template <class T>
std::vector<T> convert_all(const Tensor& tensor, T (*load)(DType, const void*)) {
  std::vector<T> values(static_cast<size_t>(tensor.count()));
  Dims index = Dims::filled(tensor.rank(), 0);
  for (T& value : values) {
    const int64_t offset = tensor.desc.offset_of(index) * size_of(tensor.dtype());
    value = load(tensor.dtype(), tensor.data() + offset);
    next_index(index, tensor.dims());
  }
  return values;
}

}  // namespace

std::vector<int64_t> to_int64s(const Tensor& tensor) { return convert_all(tensor, load_as_int64); }
std::vector<double> to_doubles(const Tensor& tensor) { return convert_all(tensor, load_as_double); }

}  // namespace weft
