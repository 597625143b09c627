#include "movement_cases.h"

#include <algorithm>

namespace movement {
namespace {

constexpr int64_t kPad = 3;
constexpr int64_t kBlock = 2;

// An NHWC tensor whose values follow from their positions.
struct Images {
  weft_dtype dtype;
  Place shape;
  uint32_t seed = 0;

  int64_t count() const { return shape[0] * shape[1] * shape[2] * shape[3]; }
  int64_t bytes() const { return count() * (dtype == WEFT_F32 ? 4 : 1); }
  uint8_t value(int64_t position) const {
    return static_cast<uint8_t>((static_cast<uint32_t>(position) + seed + 1) * 2654435761U >> 24);
  }
  // Axes of extent 1 broadcast.
  int at(const Place& place) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < 4; ++axis) {
      position = position * shape[axis] + (shape[axis] == 1 ? 0 : place[axis]);
    }
    return value(position);
  }

  weft::Tensor upload(const weft::Context& context, int rank = 4) const {
    std::vector<uint8_t> integers(count());
    for (int64_t i = 0; i < std::ssize(integers); ++i) integers[i] = value(i);
    const weft::Shape dims(shape.end() - rank, shape.end());
    if (dtype == WEFT_U8)
      return weft::Tensor::create(context, dtype, dims, integers.data(), bytes());
    const std::vector<float> floats(integers.begin(), integers.end());
    return weft::Tensor::create(context, dtype, dims, floats.data(), bytes());
  }

  std::string name() const {
    std::string text = dtype == WEFT_F32 ? "f32" : "u8";
    for (size_t axis = 0; axis < 4; ++axis)
      text += (axis ? "x" : " ") + std::to_string(shape[axis]);
    return text;
  }
};

using Call = std::function<weft_tensor*(weft_scope*, const weft_tensor*)>;

Workload tensor_workload(const weft::Context& context, const Images& x, const Call& call,
                         const std::function<int(const Place&)>& expected) {
  auto run = [scope = weft::Scope(context), input = x.upload(context), call]() mutable {
    std::vector<weft::Tensor> results = {scope.keep(call(scope, input))};
    scope.reset();
    return results;
  };
  return {x.bytes(), run, [=](size_t /*sample*/, const Place& at) { return expected(at); }};
}

// Where position j of an axis of extent n comes from, or -1 for the constant.
int64_t unpadded(int64_t j, int64_t n, weft_pad_mode mode) {
  const int64_t nearest = std::clamp<int64_t>(j, 0, n - 1);
  if (j == nearest || mode == WEFT_PAD_EDGE) return nearest;
  if (mode == WEFT_PAD_CONSTANT) return -1;
  if (mode == WEFT_PAD_WRAP) return (j + n) % n;
  const int64_t reflected = 2 * nearest - j;
  return mode == WEFT_PAD_REFLECT ? reflected : reflected + (j < 0 ? -1 : 1);
}

Workload pad(const weft::Context& context, const Images& x, weft_pad_mode mode) {
  const auto call = [=](weft_scope* scope, const weft_tensor* input) {
    const int64_t paddings[] = {0, 0, kPad, kPad, kPad, kPad, 0, 0};
    return weft_pad(scope, input, paddings, 4, mode, nullptr);
  };
  return tensor_workload(context, x, call, [=](Place at) {
    for (const int axis : {1, 2}) at[axis] = unpadded(at[axis] - kPad, x.shape[axis], mode);
    return at[1] < 0 || at[2] < 0 ? 0 : x.at(at);
  });
}

int flipped(const Images& x, int32_t axis, Place at) {
  at[axis] = x.shape[axis] - 1 - at[axis];
  return x.at(at);
}

Workload flip(const weft::Context& context, const Images& x, int32_t axis) {
  const auto call = [=](weft_scope* scope, const weft_tensor* input) {
    return weft_flip(scope, input, &axis, 1);
  };
  return tensor_workload(context, x, call, [=](const Place& at) { return flipped(x, axis, at); });
}

// The samples' heights and widths lie around those of x.
Workload batch_flip(const weft::Context& context, const Images& x, int32_t axis) {
  std::vector<Images> samples;
  std::vector<weft::Tensor> tensors;
  int64_t bytes = 0;
  for (int64_t i = 0; i < x.shape[0]; ++i) {
    const int64_t change = 2 * i + 1 - x.shape[0];
    const Place shape = {1, x.shape[1] + change, x.shape[2] - change, x.shape[3]};
    samples.push_back({x.dtype, shape, static_cast<uint32_t>(i)});
    tensors.push_back(samples.back().upload(context, 3));
    bytes += samples.back().bytes();
  }
  const auto run = [batch = weft::Batch(context, tensors, "HWC"), axis] {
    const int32_t horizontal = axis == 2;
    const int32_t vertical = axis == 1;
    const weft::Batch result =
        batch.call(weft_batch_flip, &horizontal, 1, &vertical, 1, nullptr, 0);
    std::vector<weft::Tensor> results(result.size());
    for (size_t i = 0; i < results.size(); ++i) results[i] = result.sample(i);
    return results;
  };
  return {bytes, run, [=](size_t i, const Place& at) { return flipped(samples[i], axis, at); }};
}

Workload block_op(const weft::Context& context, const Images& space, int32_t to_batch) {
  const auto call = [=](weft_scope* scope, const weft_tensor* input) {
    const int64_t block[] = {kBlock, kBlock};
    const auto op = to_batch ? weft_space_to_batch_nd : weft_batch_to_space_nd;
    return op(scope, input, block, nullptr, 2);
  };
  const int64_t images = space.shape[0];
  if (to_batch) {
    return tensor_workload(context, space, call, [=](const Place& at) {
      const int64_t phase = at[0] / images;
      return space.at({at[0] % images, at[1] * kBlock + phase / kBlock,
                       at[2] * kBlock + phase % kBlock, at[3]});
    });
  }
  Images batch = space;
  batch.shape[0] *= kBlock * kBlock;
  for (const int axis : {1, 2}) batch.shape[axis] /= kBlock;
  return tensor_workload(context, batch, call, [=](const Place& at) {
    const int64_t phase = at[1] % kBlock * kBlock + at[2] % kBlock;
    return batch.at({phase * images + at[0], at[1] / kBlock, at[2] / kBlock, at[3]});
  });
}

// The other operand extends along the axes that have their bit set in `axes`.
template <weft_binary_op kOp>
Workload broadcast(const weft::Context& context, const Images& x, int32_t axes) {
  Images other{x.dtype, x.shape, 12345};
  for (int axis = 0; axis < 4; ++axis) {
    if ((axes >> (3 - axis) & 1) == 0) other.shape[axis] = 1;
  }
  const auto call = [y = other.upload(context)](weft_scope* scope, const weft_tensor* input) {
    return weft_binary(scope, kOp, input, y);
  };
  Workload work = tensor_workload(context, x, call, [=](const Place& at) {
    if (kOp == WEFT_MAXIMUM) return std::max(x.at(at), other.at(at));
    return kOp == WEFT_ADD ? x.at(at) + other.at(at) : x.at(at) * other.at(at);
  });
  work.input_bytes += other.bytes();
  return work;
}

// Changes between channels-last and planar memory. The values stay where they are logically.
Workload relayout(const weft::Context& context, const Images& x, int32_t to_planar) {
  static constexpr int32_t kLayouts[2][4] = {{3, 2, 1, 0}, {2, 1, 3, 0}};
  weft::Scope scope(context);
  const weft::Tensor input =
      scope.call(weft_relayout, x.upload(context).get(), kLayouts[!to_planar], 4);
  const auto call = [=](weft_scope* in_scope, const weft_tensor* /*row_major*/) {
    return weft_relayout(in_scope, input, kLayouts[to_planar], 4);
  };
  return tensor_workload(context, x, call, [=](const Place& at) { return x.at(at); });
}

struct Op {
  const char* name;
  Workload (*prepare)(const weft::Context&, const Images&, int32_t);
  int32_t argument;
};

constexpr Op kOps[] = {
    {"pad constant", pad, WEFT_PAD_CONSTANT},
    {"pad reflect", pad, WEFT_PAD_REFLECT},
    {"pad symmetric", pad, WEFT_PAD_SYMMETRIC},
    {"pad edge", pad, WEFT_PAD_EDGE},
    {"pad wrap", pad, WEFT_PAD_WRAP},
    {"flip vertical", flip, 1},
    {"flip horizontal", flip, 2},
    {"batch_flip vertical", batch_flip, 1},
    {"batch_flip horizontal", batch_flip, 2},
    {"space_to_batch_nd", block_op, true},
    {"batch_to_space_nd", block_op, false},
    {"add scalar", broadcast<WEFT_ADD>, 0b0000},
    {"maximum per channel", broadcast<WEFT_MAXIMUM>, 0b0001},
    {"add per image and channel", broadcast<WEFT_ADD>, 0b1001},
    {"mul per pixel", broadcast<WEFT_MUL>, 0b1110},
    {"relayout to planar", relayout, true},
    {"relayout from planar", relayout, false},
};

constexpr Images kShapes[] = {
    {WEFT_F32, {8, 224, 224, 3}}, {WEFT_U8, {8, 224, 224, 3}},   {WEFT_F32, {8, 56, 56, 64}},
    {WEFT_F32, {8, 300, 300, 1}}, {WEFT_U8, {1, 1080, 1920, 3}}, {WEFT_F32, {2, 1080, 1920, 3}},
};

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const Images& x : kShapes) {
    for (const Op& op : kOps) {
      cases.push_back({op.name + (", " + x.name()), [=](const weft::Context& context) {
                         return op.prepare(context, x, op.argument);
                       }});
    }
  }
  return cases;
}

}  // namespace movement
