#include "src/ops/host_ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Integers that order as the elements do.
std::vector<int64_t> sort_keys(const Tensor& x) {
  std::vector<int64_t> keys(static_cast<size_t>(x.count()));
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::byte* element = x.data() + static_cast<int64_t>(i) * size_of(x.dtype());
    if (!is_float(x.dtype())) {
      keys[i] = load_as_int64(x.dtype(), element) ^ (x.dtype() == DType::kU64 ? INT64_MIN : 0);
      continue;
    }
    const double value = load_as_double(x.dtype(), element);
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    keys[i] = std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude;
  }
  return keys;
}

}  // namespace

Tensor host_data(Builder& b, const Value& x) {
  if (!x.constant) b.require_eager();
  return b.host(x);
}

Value non_zero(Builder& b, const Value& x) {
  const Tensor mask = host_data(b, cast(b, x, DType::kBool));
  const std::span flags(mask.data<uint8_t>(), static_cast<size_t>(mask.count()));
  const int64_t count = std::ssize(flags) - std::ranges::count(flags, 0);
  Tensor indices = b.allocate_host(DType::kI64, {x.rank(), count});
  Dims index = Dims::filled(x.rank(), 0);
  int64_t found = 0;
  for (const uint8_t flag : flags) {
    if (flag != 0) {
      for (int axis = 0; axis < x.rank(); ++axis) {
        indices.data<int64_t>()[axis * count + found] = index[axis];
      }
      ++found;
    }
    next_index(index, x.dims());
  }
  return b.constant(std::move(indices));
}

UniqueSlices find_unique(Builder& b, const Value& x, int64_t axis, bool sorted) {
  const Value slices = move_axis(b, x, resolve_axis("unique", axis, x.rank()), 0);
  const std::vector<int64_t> keys = sort_keys(host_data(b, slices));
  const int64_t width = slices.dims().product(1, x.rank());
  const auto is_less = [&](int64_t first, int64_t second) {
    const auto row = [&](int64_t index) { return keys.begin() + index * width; };
    return std::lexicographical_compare(row(first), row(first + 1), row(second), row(second + 1));
  };
  // From the allocator, which has a limit: an empty x may have any number of slices.
  Tensor inverse = b.allocate_host(DType::kI64, {slices.dim(0)});
  std::vector<int64_t> order(static_cast<size_t>(slices.dim(0)));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, is_less);

  std::vector<std::span<const int64_t>> groups;
  for (size_t start = 0, i = 1; i <= order.size(); ++i) {
    if (i < order.size() && !is_less(order[start], order[i])) continue;
    groups.emplace_back(&order[start], i - start);
    start = i;
  }
  if (!sorted) std::ranges::sort(groups, {}, [](const auto& group) { return group[0]; });
  std::vector<int64_t> first_positions;
  std::vector<int64_t> counts;
  for (const std::span<const int64_t>& group : groups) {
    for (const int64_t position : group) inverse.data<int64_t>()[position] = std::ssize(counts);
    first_positions.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  return {vector_constant<int64_t>(b, first_positions), b.constant(std::move(inverse)),
          vector_constant<int64_t>(b, counts)};
}

Value bit_cast(Builder& b, const Value& x, DType dtype) {
  if (size_of(dtype) != size_of(x.dtype())) {
    invalid("bit_cast: ", x.dtype(), " and ", dtype, " differ in size");
  }
  // Integers wrap, so between them a cast keeps the bits. A bool must come out as 0 or 1.
  if (dtype == x.dtype() || (!is_float(dtype) && !is_float(x.dtype()))) return cast(b, x, dtype);
  return constant(b, dtype, x.dims(), host_data(b, x).data());
}

}  // namespace weft::ops
