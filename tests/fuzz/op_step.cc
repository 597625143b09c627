#include "tests/fuzz/op_step.h"

#include <algorithm>
#include <cmath>

namespace weft_fuzz {
namespace {

using weft::Layout;
using weft::Shape;
using enum Behaviour;

class OpMaker {
 public:
  OpMaker(weft::Scope& scope, std::string_view bytes, const std::vector<weft::Tensor>& values,
          Feeds& feeds)
      : s_(scope), rest_(bytes), values_(values), feeds_(feeds) {}

  OpCall make() {
    using M = OpMaker;
    constexpr weft_tensor* (M::* kOps[])() = {
        &M::fresh,  &M::unary,  &M::unary, &M::binary,  &M::binary,    &M::binary,
        &M::select, &M::curve,  &M::cast,  &M::reshape, &M::permute,   &M::slice,
        &M::concat, &M::gather, &M::pad,   &M::blocks,  &M::reduce,    &M::softmax,
        &M::matmul, &M::conv,   &M::conv,  &M::pool,    &M::normalize, &M::resize};
    const size_t choice = below(std::size(kOps));
    if (!values_.empty() && choice > 0) {
      x_ = earlier();
      shape_ = {weft_tensor_shape(x_), weft_tensor_shape(x_) + weft_tensor_rank(x_)};
      dtype_ = weft_tensor_dtype(x_);
    }
    call_.result = (this->*kOps[values_.empty() ? 0 : choice])();
    return call_;
  }

 private:
  // ---- Choices ----

  int byte() {
    if (rest_.empty()) return 0;
    const auto value = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return value;
  }
  int below(size_t count) { return byte() % static_cast<int>(std::max<size_t>(count, 1)); }
  bool coin() { return below(2) == 1; }

  // Nearly always in the range; now and then at the edge of some integer type.
  int64_t number(int low, int high) {
    constexpr int64_t kEdges[] = {-1, 0, 65537, INT32_MAX, int64_t{1} << 32, INT64_MAX, INT64_MIN};
    const int choice = byte();
    return choice >= 249 ? kEdges[choice - 249] : low + choice % (high - low + 1);
  }
  Shape numbers(size_t count, int low, int high) {
    Shape list(count);
    for (int64_t& entry : list) entry = number(low, high);
    return list;
  }
  template <size_t N>
  void fill(int64_t (&list)[N], int low, int high) {
    std::ranges::copy(numbers(N, low, high), list);
  }

  int rank() const { return static_cast<int>(shape_.size()); }
  int32_t axis() { return static_cast<int32_t>(number(-rank(), std::max(rank() - 1, 0))); }
  int64_t extent(int64_t axis) const {
    return axis >= -rank() && axis < rank() ? shape_[axis < 0 ? axis + rank() : axis] : 1;
  }
  Layout permutation(size_t count) { return weft_test::Random(byte()).permutation(count); }

  // ---- Operands ----

  weft_tensor* earlier() {
    call_.operands.push_back(values_.size() - 1 - below(values_.size()));
    return values_[call_.operands.back()];
  }

  weft_test::Data data_for(weft_dtype dtype, const Shape& shape, int seed) {
    constexpr double kSpecial[] = {weft_test::kNan, weft_test::kInf, -weft_test::kInf, -0.0, 6e4};
    weft_test::Random random(seed);
    const double bound = weft_test::is_float(dtype) ? 1 : 3;
    weft_test::Data data = random.values(dtype, shape, -bound, bound);
    const bool is_special = seed >= 240;
    call_.has_special_values |= is_special;
    for (int64_t i = 0, count = data.count(); weft_test::is_float(dtype) && i < count; ++i) {
      const size_t pick = random.next() % 16;
      data.set(i, is_special && pick < 5 ? kSpecial[pick] : std::round(data.at(i) * 8) / 8);
    }
    return data;
  }

  // A constant or an input, in any layout. Null if it would be large.
  weft_tensor* leaf(weft_dtype dtype, const Shape& shape) {
    double count = 1;
    for (const int64_t each : shape) count *= each < 0 ? INFINITY : std::max<double>(each, 1);
    if (count > 3000) return nullptr;
    const int seed = byte();
    const weft_test::Data data = data_for(dtype, shape, seed);
    const Layout layout = weft_test::Random(seed).permutation(shape.size());
    if (seed % 3 != 0 && !values_.empty()) {
      return weft_constant(s_, dtype, shape.data(), shape.size(), layout.data(), data.bytes.data(),
                           data.bytes.size());
    }
    feeds_.data.push_back(make_tensor(data, seed % 2 == 0 ? Layout() : layout));
    if (!feeds_.are_symbolic) return feeds_.data.back();
    return feeds_.symbols.emplace_back(s_.input(std::to_string(feeds_.data.size()), dtype, shape));
  }
  weft_tensor* leaf(const Shape& shape) { return leaf(dtype_, shape); }

  // An earlier value, or a new one that broadcasts to x.
  weft_tensor* partner() {
    if (coin()) return earlier();
    Shape shape = shape_;
    // Most are vectors along one axis, which fuse into a product.
    const int choice = byte();
    const int kept = choice < 128 ? choice : 1 << (choice % 2 == 0 ? 1 : std::max(rank() - 1, 0));
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = (kept >> i & 1) != 0 ? shape[i] : 1;
    return leaf(kept == 0 ? Shape() : shape);
  }

  weft_tensor* as(Behaviour behaviour, weft_tensor* result) {
    call_.behaviour = behaviour;
    return result;
  }

  // ---- Ops ----

  weft_tensor* fresh() {
    const int dtype = below(40);
    const int count = below(20);
    Shape shape(count > 8 ? 4 : count);
    for (int64_t& each : shape) each = number(1, shape.size() > 4 ? 3 : shape.size() > 2 ? 9 : 40);
    return leaf(dtype >= WEFT_F32 && dtype <= WEFT_BOOL ? dtype : WEFT_F32, shape);
  }

  weft_tensor* unary() {
    const int op = coin() ? WEFT_RELU : below(WEFT_NOT + 2);
    const bool fuses = op == WEFT_SIGMOID || op == WEFT_TANH || op == WEFT_ERF || op == WEFT_SILU ||
                       op == WEFT_GELU;
    const bool has_kink = op == WEFT_RELU || op == WEFT_ABS || op == WEFT_HARD_SWISH;
    return as(fuses ? kRounded : has_kink ? kKinked : kJumps, weft_unary(s_, op, x_));
  }

  weft_tensor* binary() {
    const int choice = below(60);
    const int op = WEFT_ADD + (choice > 25 ? choice % 4 : choice);
    const weft_tensor* other = partner();
    const bool has_kink = op == WEFT_MAXIMUM || op == WEFT_MINIMUM || op == WEFT_PRELU;
    call_.behaviour = op <= WEFT_MUL ? kSmooth : has_kink ? kKinked : kJumps;
    return coin() ? weft_binary(s_, op, other, x_) : weft_binary(s_, op, x_, other);
  }

  weft_tensor* select() {
    const weft_tensor* a = partner();
    const weft_tensor* b = partner();
    if (coin()) return as(kKinked, weft_clamp(s_, x_, a, b));
    return as(kJumps, weft_where(s_, weft_binary(s_, WEFT_LESS, x_, a), x_, b));
  }

  weft_tensor* curve() {
    switch (below(3)) {
      case 0: return as(kKinked, weft_leaky_relu(s_, x_, 0.125F));
      case 1: return as(kKinked, weft_elu(s_, x_, 0.5F));
      default: return as(kKinked, weft_hard_sigmoid(s_, x_, 0.25F, 0.5F));
    }
  }

  weft_tensor* cast() { return as(kJumps, weft_cast(s_, x_, below(WEFT_BOOL + 2))); }

  weft_tensor* reshape() {
    const int how = below(3);
    Shape shape = numbers(below(5), how == 0 ? -2 : 1, 4);
    if (how == 2) {
      for (const int64_t each : shape_) shape.push_back(each == 1 ? number(1, 3) : each);
      return weft_broadcast(s_, x_, shape.data(), shape.size());
    }
    if (how == 1) shape.insert(shape.begin() + below(shape.size() + 1), WEFT_DIM_INFER);
    return weft_reshape(s_, x_, shape.data(), shape.size());
  }

  weft_tensor* permute() {
    const Layout order = permutation(rank());
    switch (below(4)) {
      case 0: return weft_relayout(s_, x_, order.data(), order.size());
      case 1: return weft_flip(s_, x_, order.data(), below(order.size() + 1));
      default: return weft_transpose(s_, x_, order.data(), order.size());
    }
  }

  weft_tensor* slice() {
    const Layout axes = permutation(rank());
    const size_t count = below(axes.size() + 1);
    const Shape starts = numbers(count, -4, 3);
    const Shape stops = numbers(count, -9, 20);
    const Shape steps = numbers(count, -2, 3);
    return weft_slice(s_, x_, axes.data(), starts.data(), stops.data(), steps.data(), count);
  }

  weft_tensor* concat() {
    std::vector<weft_tensor*> parts = {x_};
    for (int left = below(4); left > 0; --left) parts.push_back(coin() ? earlier() : leaf(shape_));
    return weft_concat(s_, parts.data(), parts.size(), axis());
  }

  weft_tensor* gather() {
    const Shape list = numbers(below(5), -3, 3);
    const Shape shape = {std::ssize(list)};
    const weft_tensor* indices = weft_constant(s_, WEFT_I64, shape.data(), list.size() == 1 ? 0 : 1,
                                               nullptr, list.data(), list.size() * sizeof list[0]);
    return weft_gather(s_, x_, indices, axis());
  }

  weft_tensor* pad() {
    const int mode = below(8);
    const weft_tensor* value = mode == 0 ? leaf({}) : nullptr;
    const bool is_spatial = coin();
    Shape amounts = numbers(2 * shape_.size(), is_spatial ? 0 : -1, 2);
    if (is_spatial && rank() == 4) amounts[0] = amounts[1] = amounts[6] = amounts[7] = 0;
    return weft_pad(s_, x_, amounts.data(), shape_.size(), mode > 4 ? 0 : mode, value);
  }

  weft_tensor* blocks() {
    const Shape block = numbers(below(4), 1, 3);
    const Shape margins = numbers(2 * block.size(), 0, 2);
    return (coin() ? weft_space_to_batch_nd : weft_batch_to_space_nd)(s_, x_, block.data(),
                                                                      margins.data(), block.size());
  }

  weft_tensor* reduce() {
    const int op = 1 + below(5);
    const int keeps = below(2);
    const bool is_extreme = op >= WEFT_REDUCE_MAX;
    if (is_extreme && coin()) return as(kJumps, weft_arg_reduce(s_, op, x_, axis(), keeps));
    const Layout axes = permutation(rank());
    call_.behaviour = is_extreme ? kKinked : op == WEFT_REDUCE_PRODUCT ? kWild : kRounded;
    return weft_reduce(s_, op, x_, axes.data(), below(axes.size() + 1), keeps);
  }

  weft_tensor* softmax() {
    const int32_t along = axis();
    return as(kRounded, (coin() ? weft_log_softmax : weft_softmax)(s_, x_, along));
  }

  weft_tensor* matmul() {
    call_.behaviour = kRounded;
    switch (below(4)) {
      case 0: return weft_matmul(s_, x_, earlier());
      case 1: return weft_matmul(s_, leaf({number(1, 20), extent(-2)}), x_);
      case 2: return weft_matmul(s_, x_, leaf({extent(-1)}));
      default: return weft_matmul(s_, x_, leaf({extent(-1), number(1, 40)}));
    }
  }

  template <class Options>
  void choose_window(Options& options) {
    options.data_format = below(2);
    options.padding = below(4);
    if (options.padding == WEFT_PADDING_EXPLICIT) fill(options.pads, 0, 2);
    if (coin()) fill(options.strides, 1, 3);
    if (below(4) == 3) fill(options.dilations, 1, 3);
  }

  weft_tensor* conv() {
    call_.behaviour = kRounded;
    weft_conv_options options = weft::conv_options();
    choose_window(options);
    const int64_t channels = extent(options.data_format == WEFT_NCHW ? 1 : 3);
    const int grouping = below(4);
    options.groups = grouping == 0 ? std::max<int64_t>(channels, 1) : grouping == 1 ? 2 : 1;
    const int64_t outputs = options.groups * (1 + below(grouping == 0 ? 2 : 18));
    const int64_t side = number(1, 4);
    const Shape filter_shape = {side, coin() ? side : 3, channels / options.groups, outputs};
    const weft_tensor* filter = leaf(filter_shape);
    weft_tensor* y = weft_conv2d(s_, x_, filter, coin() ? leaf({outputs}) : nullptr, &options);
    if (y == nullptr) return nullptr;
    switch (below(8)) {
      case 0: return weft_conv2d_backprop_input(s_, y, filter, shape_.data(), &options);
      case 1: return weft_conv2d_backprop_filter(s_, x_, y, filter_shape.data(), &options);
      case 2: return weft_conv2d_backprop_bias(s_, y, &options);
      default: return y;
    }
  }

  weft_tensor* pool() {
    weft_pool_options options = weft::pool_options();
    choose_window(options);
    fill(options.window, 1, 4);
    options.ceil_mode = below(2);
    options.count_include_pad = below(2);
    const bool takes_max = coin();
    weft_tensor* y = (takes_max ? weft_max_pool : weft_avg_pool)(s_, x_, &options);
    if (y == nullptr || below(4) != 0) return as(takes_max ? kKinked : kRounded, y);
    if (takes_max) return as(kWild, weft_max_pool_grad(s_, x_, y, &options));
    return as(kRounded, weft_avg_pool_grad(s_, y, shape_.data(), &options));
  }

  weft_tensor* normalize() {
    call_.behaviour = kRounded;
    weft_lrn_options options = weft::lrn_options();
    options.axis = axis();
    if (coin()) {
      const weft_tensor* v = leaf({extent(options.axis)});
      return weft_batch_norm(s_, x_, v, v, v, weft_unary(s_, WEFT_ABS, v), options.axis, 0.5F);
    }
    options.below = number(0, 3);
    options.above = number(0, 3);
    options.beta = 0.25F * static_cast<float>(below(5));
    weft_tensor* y = weft_lrn(s_, x_, &options);
    return coin() ? y : weft_lrn_grad(s_, x_, y, x_, &options);
  }

  weft_tensor* resize() {
    weft_resize_options options = weft::resize_options();
    options.interpolation = below(3);
    options.coordinates = below(3);
    options.antialias = below(2);
    Shape shape = shape_;
    for (int64_t& each : shape) each = coin() ? number(1, 12) : int64_t{WEFT_DIM_KEEP};
    return as(kRounded, weft_resize(s_, x_, shape.data(), shape.size(), &options));
  }

  weft::Scope& s_;
  std::string_view rest_;
  const std::vector<weft::Tensor>& values_;
  Feeds& feeds_;
  OpCall call_;
  // The main operand.
  weft_tensor* x_ = nullptr;
  Shape shape_;
  weft_dtype dtype_ = WEFT_F32;
};

}  // namespace

OpCall call_op(weft::Scope& scope, std::string_view bytes, const std::vector<weft::Tensor>& values,
               Feeds& feeds) {
  return OpMaker(scope, bytes, values, feeds).make();
}

}  // namespace weft_fuzz
