#include "src/ir/primitives/views.h"

namespace weft {

void broadcast_in_place(TensorDesc& desc, const Dims& dims) {
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (desc.dims[axis] == dims[axis]) continue;
    desc.dims[axis] = dims[axis];
    desc.strides[axis] = 0;
  }
}

std::optional<View> Transpose::view(const TensorDesc& input, const Dims& /*dims*/) const {
  return View{input.permuted(permutation)};
}

// Walks both shapes from the last axis. Each new axis takes its extent out of a run of old axes
// that are contiguous with each other.
std::optional<View> Reshape::view(const TensorDesc& input, const Dims& dims) {
  View view{{input.dtype, dims, dims}};
  int source_axis = input.rank();
  int64_t run_extent = 1;
  int64_t run_stride = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    while (run_extent % dims[axis] != 0) {
      --source_axis;
      if (input.dims[source_axis] == 1) continue;
      if (run_extent == 1) run_stride = input.strides[source_axis];
      if (input.strides[source_axis] != run_stride * run_extent) return std::nullopt;
      run_extent *= input.dims[source_axis];
    }
    view.desc.strides[axis] = run_stride;
    run_stride *= dims[axis];
    run_extent /= dims[axis];
  }
  return view;
}

std::optional<View> Broadcast::view(const TensorDesc& input, const Dims& dims) {
  View view{input};
  broadcast_in_place(view.desc, dims);
  return view;
}

std::optional<View> Slice::view(const TensorDesc& input, const Dims& dims) const {
  View view{{input.dtype, dims, dims}, input.offset_of(starts) * size_of(input.dtype)};
  for (int axis = 0; axis < dims.size(); ++axis) {
    view.desc.strides[axis] = input.strides[axis] * steps[axis];
  }
  return view;
}

}  // namespace weft
