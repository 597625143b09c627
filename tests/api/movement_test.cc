// Ops that only move elements, on random bits of every dtype. A reference says, for each output
// index, which input element belongs there.
#include <algorithm>
#include <optional>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using List = std::vector<int64_t>;
// Turns an output index into an input index in place; false means the fill value.
using Source = std::function<bool(Index&)>;

Data moved(const Data& x, const Shape& shape, const Source& source, uint64_t fill_bits = 0) {
  Data y(x.dtype, shape);
  for (int64_t i = 0; i < y.count(); ++i) {
    Index index = index_at(shape, i);
    y.set_bits(i, source(index) ? x.bits(position_of(x.shape, index)) : fill_bits);
  }
  return y;
}

// One shape in six is empty, and one in three has a row longer than any vector.
Data random_operand(Random& random, int64_t min_rank, int64_t max_rank) {
  const int64_t rank = random.integer(min_rank, max_rank);
  Shape shape = random.shape(rank, 1, rank > 4 ? 2 : 4);
  if (rank > 0 && random.integer(0, 2) == 0) {
    shape[random.integer(0, rank - 1)] = random.integer(17, 70);
  }
  if (rank > 0 && random.integer(0, 5) == 0) shape[random.integer(0, rank - 1)] = 0;
  return random.bits(random.pick(all_dtypes()), shape);
}

std::optional<int64_t> pad_source(int64_t i, int64_t extent, int64_t before, int64_t after,
                                  weft_pad_mode mode) {
  const int64_t removed = std::max<int64_t>(-before, 0);
  const int64_t n = extent - removed - std::max<int64_t>(-after, 0);
  const int64_t j = i - before - removed;
  if (j >= 0 && j < n) return removed + j;
  switch (mode) {
    case WEFT_PAD_REFLECT: return removed + (j < 0 ? -j : 2 * n - 2 - j);
    case WEFT_PAD_SYMMETRIC: return removed + (j < 0 ? -1 - j : 2 * n - 1 - j);
    case WEFT_PAD_EDGE: return removed + (j < 0 ? 0 : n - 1);
    case WEFT_PAD_WRAP: return removed + (j % n + n) % n;
    default: return std::nullopt;
  }
}

Data padded(const Data& x, const List& paddings, weft_pad_mode mode, uint64_t fill_bits = 0) {
  Shape shape = x.shape;
  for (size_t a = 0; a < shape.size(); ++a) shape[a] += paddings[2 * a] + paddings[2 * a + 1];
  const auto source = [&](Index& index) {
    for (size_t a = 0; a < shape.size(); ++a) {
      const auto j = pad_source(index[a], x.shape[a], paddings[2 * a], paddings[2 * a + 1], mode);
      if (!j) return false;
      index[a] = *j;
    }
    return true;
  };
  return moved(x, shape, source, fill_bits);
}

// Valid amounts: up to the mode's limit, beyond the extent where it has none, and negative.
List random_paddings(Random& random, const Shape& shape, weft_pad_mode mode) {
  List paddings;
  for (const int64_t extent : shape) {
    if (mode == WEFT_PAD_CONSTANT) {
      const int64_t before = random.integer(-std::min<int64_t>(extent + 1, 4), 3);
      const int64_t least = std::max<int64_t>(-extent - before, -3);
      paddings.insert(paddings.end(), {before, random.integer(least, std::max<int64_t>(least, 3))});
      continue;
    }
    const int64_t cut_before = random.integer(0, 3) == 0 ? random.integer(0, extent / 2) : 0;
    const int64_t cut_after = random.integer(0, 3) == 0 ? random.integer(0, extent / 2) : 0;
    const int64_t n = extent - cut_before - cut_after;
    int64_t limit = shape.size() < 3 ? 2 * n + 3 : 3;
    if (mode == WEFT_PAD_REFLECT) limit = n - 1;
    if (mode == WEFT_PAD_SYMMETRIC) limit = n;
    if (n == 0) limit = 0;
    paddings.push_back(cut_before > 0 ? -cut_before : random.integer(0, limit));
    paddings.push_back(cut_after > 0 ? -cut_after : random.integer(0, limit));
  }
  return paddings;
}

struct Blocks {
  List block;
  List borders;
  Shape space;
  Shape batch;

  // The index in the space form of an element of the batch form; false on the border.
  bool to_space(Index& index) const {
    const Index offsets = index_at(block, index[0] / space[0]);
    index[0] %= space[0];
    for (size_t a = 0; a < block.size(); ++a) {
      index[a + 1] = index[a + 1] * block[a] + offsets[a] - borders[2 * a];
      if (index[a + 1] < 0 || index[a + 1] >= space[a + 1]) return false;
    }
    return true;
  }
  Op op(decltype(weft_space_to_batch_nd) function) const {
    return [=, this](Scope s, In in) {
      const bool none = borders == List(borders.size());
      return function(s, in[0], block.data(), none ? nullptr : borders.data(), block.size());
    };
  }
};

Blocks random_blocks(Random& random) {
  const int64_t count = random.pick<int64_t>({1, 2, 2, 2, 3, 5, 7});
  const int64_t rank = random.integer(count + 1, std::min<int64_t>(count + 3, WEFT_MAX_RANK));
  const int64_t largest = count > 3 ? 2 : 3;
  Blocks blocks{random.shape(count, 1, largest), {}, {}, random.shape(rank, 1, largest)};
  if (count < 3 && random.coin()) blocks.batch.back() = random.integer(4, 19);
  if (random.integer(0, 5) == 0) blocks.batch[random.integer(0, rank - 1)] = 0;
  blocks.space = blocks.batch;
  blocks.batch[0] *= count_of(blocks.block);
  const bool has_borders = random.integer(0, 3) > 0;
  for (int64_t a = 0; a < count; ++a) {
    const int64_t whole = blocks.batch[a + 1] * blocks.block[a];
    const int64_t before = has_borders ? random.integer(0, whole / 2) : 0;
    const int64_t after = has_borders ? random.integer(0, whole / 3) : 0;
    blocks.borders.insert(blocks.borders.end(), {before, after});
    blocks.space[a + 1] = whole - before - after;
  }
  return blocks;
}

TEST_CASE("pad: the five modes on a b c") {
  const std::vector<std::vector<double>> want = {{9, 9, 1, 2, 3, 9, 9},
                                                 {3, 2, 1, 2, 3, 2, 1},
                                                 {2, 1, 1, 2, 3, 3, 2},
                                                 {1, 1, 1, 2, 3, 3, 3},
                                                 {2, 3, 1, 2, 3, 1, 2}};
  for (weft_pad_mode mode = WEFT_PAD_CONSTANT; mode <= WEFT_PAD_WRAP; ++mode) {
    const Op pad = [&](Scope s, In in) {
      const weft_tensor* fill = mode == WEFT_PAD_CONSTANT ? weft_scalar(s, WEFT_F32, 9) : nullptr;
      return weft_pad(s, in[0], List{2, 2}.data(), 1, mode, fill);
    };
    check_op({f32({3}, {1, 2, 3})}, pad, f32({7}, want[mode]));
  }
}

TEST_CASE("pad: every mode and dtype, with negative amounts and any fill") {
  Random random(1);
  for (int round = 0; round < scaled_rounds(200); ++round) {
    const weft_pad_mode mode = round % 5;
    std::vector<Data> inputs = {random_operand(random, 0, round % 20 < 5 ? 6 : 3)};
    const List paddings = random_paddings(random, inputs[0].shape, mode);
    const bool has_fill = mode == WEFT_PAD_CONSTANT && random.integer(0, 3) > 0;
    if (has_fill) inputs.push_back(random.bits(inputs[0].dtype, {}));
    INFO("mode ", mode, ", paddings ", text_of(paddings));
    const Op pad = [&](Scope s, In in) {
      const weft_tensor* fill = has_fill ? in[1] : nullptr;
      return weft_pad(s, in[0], paddings.data(), paddings.size() / 2, mode, fill);
    };
    const uint64_t fill_bits = has_fill ? inputs[1].bits(0) : 0;
    check_op(inputs, pad, padded(inputs[0], paddings, mode, fill_bits), kSameBits);
  }
}

TEST_CASE("space_to_batch_nd and batch_to_space_nd: up to seven block axes, every dtype") {
  Random random(2);
  for (int round = 0; round < scaled_rounds(50); ++round) {
    const Blocks blocks = random_blocks(random);
    INFO("block ", text_of(blocks.block), ", borders ", text_of(blocks.borders));
    const weft_dtype dtype = random.pick(all_dtypes());
    const Data x = random.bits(dtype, blocks.space);
    const Data y = moved(x, blocks.batch, [&](Index& index) { return blocks.to_space(index); });
    check_op({x}, blocks.op(weft_space_to_batch_nd), y, kSameBits);

    const Data batch = random.bits(dtype, blocks.batch);
    Data space(dtype, blocks.space);
    for (int64_t i = 0; i < batch.count(); ++i) {
      Index index = index_at(batch.shape, i);
      if (blocks.to_space(index)) space.set_bits(position_of(space.shape, index), batch.bits(i));
    }
    check_op({batch}, blocks.op(weft_batch_to_space_nd), space, kSameBits);
  }
}

TEST_CASE("flip, transpose and relayout: every rank and dtype") {
  Random random(3);
  for (int round = 0; round < scaled_rounds(60); ++round) {
    const Data x = random_operand(random, 0, WEFT_MAX_RANK);
    const auto rank = static_cast<int32_t>(x.shape.size());
    const Layout order = random.permutation(rank);
    INFO("order ", text_of({order.begin(), order.end()}));
    const auto with_axes = [](decltype(weft_flip) function, const Layout& axes) -> Op {
      return [=](Scope s, In in) { return function(s, in[0], axes.data(), axes.size()); };
    };
    check_op({x}, with_axes(weft_transpose, order), transposed(x, order), kSameBits);
    check_op({x}, with_axes(weft_relayout, order), x, kSameBits);

    Layout axes(order.begin(), order.begin() + random.integer(0, rank));
    const Data flipped = moved(x, x.shape, [&](Index& index) {
      for (const int32_t axis : axes) index[axis] = x.shape[axis] - 1 - index[axis];
      return true;
    });
    for (int32_t& axis : axes) axis -= random.coin() ? rank : 0;
    check_op({x}, with_axes(weft_flip, axes), flipped, kSameBits);
  }
}

// The positions that Python's x[start:stop:step] visits.
List slice_positions(int64_t extent, int64_t start, int64_t stop, int64_t step) {
  const auto resolve = [&](int64_t position) {
    if (position < 0) position += extent;
    return step > 0 ? std::clamp<int64_t>(position, 0, extent)
                    : std::clamp<int64_t>(position, -1, extent - 1);
  };
  List positions;
  for (int64_t i = resolve(start); step > 0 ? i < resolve(stop) : i > resolve(stop); i += step) {
    positions.push_back(i);
  }
  return positions;
}

TEST_CASE("slice follows Python") {
  Random random(4);
  for (int round = 0; round < scaled_rounds(80); ++round) {
    const Data x = random_operand(random, 1, 4);
    Layout axes = random.permutation(x.shape.size());
    axes.resize(random.integer(1, std::min<int64_t>(std::ssize(axes), 2)));
    List starts;
    List stops;
    List steps;
    Data want = x;
    for (const int32_t axis : axes) {
      const int64_t n = x.shape[axis];
      const int64_t step = random.pick<int64_t>({1, 1, 2, 3, -1, -2});
      const int64_t end = step > 0 ? INT64_MAX : INT64_MIN;
      starts.push_back(random.integer(-n - 2, n + 2));
      stops.push_back(random.coin() ? end : random.integer(-n - 2, n + 2));
      steps.push_back(step);
      const List positions = slice_positions(n, starts.back(), stops.back(), step);
      Shape shape = want.shape;
      shape[axis] = std::ssize(positions);
      want = moved(want, shape, [&](Index& index) {
        index[axis] = positions[index[axis]];
        return true;
      });
    }
    INFO(text_of(starts), ":", text_of(stops), ":", text_of(steps));
    const Op slice = [&](Scope s, In in) {
      return weft_slice(s, in[0], axes.data(), starts.data(), stops.data(), steps.data(),
                        axes.size());
    };
    check_op({x}, slice, want, kSameBits);
  }
  const Op by_default = [](Scope s, In in) {
    return weft_slice(s, in[0], nullptr, List{1}.data(), List{9}.data(), nullptr, 1);
  };
  check_op({f32({2, 2}, {1, 2, 3, 4})}, by_default, f32({1, 2}, {3, 4}));
}

TEST_CASE("concat: any axis, with empty parts") {
  Random random(5);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    const Data whole = random_operand(random, 1, 5);
    const int64_t rank = std::ssize(whole.shape);
    const int64_t axis = random.integer(0, rank - 1);
    const int64_t part_count = random.integer(1, 4);
    std::vector<Data> parts;
    for (int64_t start = 0; std::ssize(parts) < part_count; start += parts.back().shape[axis]) {
      Shape shape = whole.shape;
      shape[axis] -= start;
      if (std::ssize(parts) + 1 < part_count) shape[axis] = random.integer(0, shape[axis]);
      parts.push_back(moved(whole, shape, [&](Index& index) {
        index[axis] += start;
        return true;
      }));
    }
    const auto given_axis = static_cast<int32_t>(random.coin() ? axis : axis - rank);
    const Op concat = [&](Scope s, In in) { return weft_concat(s, in, parts.size(), given_axis); };
    check_op(parts, concat, whole, kSameBits);
  }
}

TEST_CASE("gather: indices of any rank, negative ones too") {
  Random random(6);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    const Data x = random_operand(random, 1, 4);
    const auto axis = static_cast<int32_t>(random.integer(0, std::ssize(x.shape) - 1));
    const int64_t n = x.shape[axis];
    const Shape index_shape = n == 0 ? Shape{0} : random.shape(random.integer(0, 2), 0, 4);
    const Data indices = random.values(random.coin() ? WEFT_I32 : WEFT_I64, index_shape,
                                       static_cast<double>(-n), static_cast<double>(n - 1));
    Shape shape = x.shape;
    shape[axis] = indices.count();
    Data want = moved(x, shape, [&](Index& index) {
      index[axis] = (static_cast<int64_t>(indices.at(index[axis])) + n) % n;
      return true;
    });
    want.shape.insert(want.shape.erase(want.shape.begin() + axis), index_shape.begin(),
                      index_shape.end());
    const Op gather = [&](Scope s, In in) { return weft_gather(s, in[0], in[1], axis); };
    check_op({x, indices}, gather, want, kSameBits);
  }
}

TEST_CASE("reshape and broadcast, with inferred and kept extents") {
  Random random(7);
  for (int round = 0; round < scaled_rounds(30); ++round) {
    const Data x = random_operand(random, 2, 5);
    const Shape rest(x.shape.begin() + 1, x.shape.end());
    Data flat = x;
    flat.shape = {x.shape[0], 1, count_of(rest)};
    const List request = {WEFT_DIM_KEEP, 1,
                          x.shape[0] > 0 ? int64_t{WEFT_DIM_INFER} : count_of(rest)};
    const Op reshape = [&](Scope s, In in) { return weft_reshape(s, in[0], request.data(), 3); };
    check_op({x}, reshape, flat, kSameBits);

    Shape shape = x.shape;
    for (int64_t& extent : shape) extent = extent == 1 ? random.integer(0, 5) : extent;
    shape.insert(shape.begin(), 2);
    const Data repeated = moved(x, shape, [&](Index& index) {
      index.erase(index.begin());
      for (size_t a = 0; a < index.size(); ++a) index[a] %= x.shape[a];
      return true;
    });
    if (shape.back() == x.shape.back()) shape.back() = WEFT_DIM_KEEP;
    const Op broadcast = [&](Scope s, In in) {
      return weft_broadcast(s, in[0], shape.data(), shape.size());
    };
    check_op({x}, broadcast, repeated, kSameBits);
  }
}

TEST_CASE("pad, the block ops and flip are adjoint to their gradients") {
  Random random(8);
  for (int round = 0; round < 15; ++round) {
    const Blocks blocks = random_blocks(random);
    const Data x = random.values(WEFT_F32, blocks.space);
    check_adjoint(x, blocks.op(weft_space_to_batch_nd), blocks.op(weft_batch_to_space_nd));

    const Data image = random.values(WEFT_F32, random.shape(3, 1, 9));
    const List paddings = random_paddings(random, image.shape, WEFT_PAD_CONSTANT);
    const auto pad_by = [&](int64_t sign) -> Op {
      List amounts = paddings;
      for (int64_t& amount : amounts) amount *= sign;
      return [=](Scope s, In in) {
        return weft_pad(s, in[0], amounts.data(), 3, WEFT_PAD_CONSTANT, nullptr);
      };
    };
    check_adjoint(image, pad_by(1), pad_by(-1));

    const Layout axes = random.permutation(3);
    const Op flip = [&](Scope s, In in) { return weft_flip(s, in[0], axes.data(), 2); };
    check_adjoint(image, flip, flip);
  }
}

TEST_CASE("resize: nearest, integers, and empty batches") {
  weft_resize_options options = weft::resize_options();
  const auto resize_to = [&](int64_t width) -> Op {
    return [&options, width](Scope s, In in) {
      return weft_resize(s, in[0], List{WEFT_DIM_KEEP, width}.data(), 2, &options);
    };
  };
  check_op({Data(WEFT_U8, {1, 2}, {0, 255})}, resize_to(4),
           Data(WEFT_U8, {1, 4}, {0, 64, 191, 255}));
  check_op({f32({0, 3}, {})}, resize_to(5), f32({0, 5}, {}));
  check_op({f32({1, 2}, {1, 2})}, resize_to(0), f32({1, 0}, {}));

  options.interpolation = WEFT_NEAREST;
  const Data row = f32({1, 4}, {1, 2, kNan, 4});
  check_op({row}, resize_to(2), f32({1, 2}, {2, 4}));
  options.coordinates = WEFT_ASYMMETRIC;
  check_op({row}, resize_to(6), f32({1, 6}, {1, 1, 2, kNan, kNan, 4}));
  options.coordinates = WEFT_ALIGN_CORNERS;
  check_op({row}, resize_to(3), f32({1, 3}, {1, kNan, 4}));
}

}  // namespace
}  // namespace weft_test
