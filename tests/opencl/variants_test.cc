// Every kernel against a plain reference, with each class of device's variants forced on the device
// at hand. The cases are small enough for Oclgrind, and leave a remainder in every direction.
#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <utility>

#include "opencl/device.h"
#include "tests/cpu/product/reference.h"
#include "tests/opencl/reference.h"

namespace weft::test {
namespace {

using opencl::Tile;
using opencl::Tuning;
constexpr DType kF32 = DType::kF32;
constexpr DType kF16 = DType::kF16;
constexpr uint32_t kConstantWeights = 2;
constexpr Epilogue kResidualRelu{true, true, ElementOp::kRelu};

TensorDesc desc_of(DType dtype, const Dims& dims) { return TensorDesc::row_major(dtype, dims); }
WindowAxis same(int64_t size, int64_t stride = 1) { return {size, stride, 1, size / 2, size / 2}; }

Dims output_of(const Dims& x, const Window& window, int64_t channels) {
  const auto extent = [](const WindowAxis& axis, int64_t n) {
    return (n + axis.pad_before + axis.pad_after - (axis.size - 1) * axis.dilation - 1) /
               axis.stride +
           1;
  };
  return {x[0], extent(window.height, x[1]), extent(window.width, x[2]), channels};
}

// Taps from `from` positions to `to`, `each` for every output.
std::shared_ptr<const ResizeTaps> spread_taps(int from, int to, int each) {
  auto taps = std::make_shared<ResizeTaps>();
  for (int i = 0; i <= to; ++i) taps->first.push_back(i * each);
  for (int t = 0; t < to * each; ++t) {
    taps->indices.push_back(t * 3 % from);
    taps->weights.push_back(each == 1 ? 1 : 0.25 + t % 3 * 0.125);
  }
  return taps;
}

// `embedded` takes away all that OpenCL's embedded profile may lack.
opencl::DeviceOptions device_options(bool embedded) {
  opencl::DeviceOptions options = opencl::choose_device("opencl");
  options.cache_folder = WEFT_TEST_CACHE;
  options.is_trusted = true;
  options.facts.compute_units = 1;  // so that the same variants are chosen on any machine
  if (embedded) options.facts.has_f64 = options.facts.has_i64 = options.facts.has_fma = false;
  return options;
}

class Forced {
 public:
  explicit Forced(const Tuning& tuning, bool embedded = false) : device_(device_options(embedded)) {
    device_.set_tuning(tuning);
  }

  void products() {
    const Tuning tuning = device_.tuning();
    check_tile(tuning.large);
    if (tuning.small != tuning.large) check_tile(tuning.small);
    if (tuning.narrow != tuning.small) check_tile(tuning.narrow);
  }

  void check_tile(const Tile& tile) {
    const Tuning before = device_.tuning();
    Tuning forced = before;
    forced.large = forced.small = forced.narrow = tile;
    device_.set_tuning(forced);
    const std::string name = name_of(device_.tuning().large, forced.vector_width);
    CHECK_EQ(name, name_of(tile, forced.vector_width));
    const int64_t panel = tile.panel(forced.vector_width);
    CHECK_EQ(conv({1, 3, tile.pixels() / 3 + 2, 5}, panel + 3, {same(3), same(2)}), name);
    CHECK_EQ(conv({1, 1, tile.pixels() + 1, 9}, panel, {}), name);
    const std::string gradient =
        filter_gradient({1, 4, 5, tile.pixels() / 3 + 1}, panel + 1, {{}, same(3)});
    CHECK_EQ(gradient, tile.uses_local_memory() ? name : "direct");
    device_.set_tuning(before);
  }

  void other_products() {
    const int64_t width = device_.tuning().vector_width;
    conv({2, 4, 5, 6}, 4, {{2, 2, 2, 3, 1}, same(3, 2)}, 2);
    CHECK_EQ(conv({2, 3, 17, width + 3}, width + 3, {same(3), same(3)}, width + 3), "depthwise");
    CHECK_EQ(conv({1, 5, 33, 2 * width}, 2 * width, {same(3, 2), same(3, 2)}, 2 * width),
             "depthwise");
    CHECK_EQ(conv({1, 4, 9, 3}, 3, {{2, 1, 2, 1, 2}, same(5)}, 3), "depthwise");
    const std::string long_sum = conv({1, 2, 3, 131}, 7, {{}, {2}});
    CHECK_EQ(long_sum.ends_with("_split"),
             device_.tuning().narrow.uses_local_memory() && device_.tuning().narrow.group() <= 256);
    const std::vector<Tensor> inputs = {random({2, 1, 3, 7}), random({1, 3, 7, 5})};
    check_product(MatMul{}, inputs, reference_matmul({}, inputs, {2, 3, 3, 5}), 7, 0);
  }

  void winograd(DType dtype = kF32) {
    Tuning forced = device_.tuning();
    forced.winograd_channels = 1;
    device_.set_tuning(forced);
    const int64_t width = forced.vector_width;
    CHECK_EQ(conv({1, 11, 14, width}, width, {same(3), same(3)}, 1, dtype), "winograd4");
    if (dtype != kF32) return;
    const Window uneven = {{3, 1, 1, 0, 1}, {3, 1, 1, 3, 2}};
    CHECK_EQ(input_gradient({1, 11, 14, width}, 2 * width, uneven), "winograd4");
  }

  // With `is_winograd` false, the same for the direct kernels. `sizes` are those of the outliers.
  void outliers(bool is_winograd, std::initializer_list<double> sizes, int64_t groups = 1) {
    Tuning forced = device_.tuning();
    forced.winograd_channels = is_winograd ? 1 : 0;
    device_.set_tuning(forced);
    const int64_t channels = is_winograd ? 2 * forced.vector_width : 6;
    const Dims dims = {1, 11, 14, channels};
    const Window window{same(3), same(3)};
    const Tensor w = random({3, 3, channels / groups, channels});
    // So small that no order of summing overflows.
    scale(w, [](const Dims& /*index*/) { return 0x1p-10; });
    for (const double size : sizes) {
      for (const Spot spot : {Spot::kValue, Spot::kPixel, Spot::kRegion}) {
        check_outlier(Conv{{window, groups}}, random(dims), w, spot, size);
        check_outlier(ConvBackpropInput{{window, groups}}, random(dims), w, spot, size);
        CHECK_EQ(variant_ == "winograd4", is_winograd);
      }
    }
    if (!is_winograd) return;
    // The other channels are as large as the outlier, but their weights make up for that.
    const Tensor x = random(dims);
    scale(x, [](const Dims& index) { return index[3] == 0 ? 1 : 1e6; });
    scale(w, [](const Dims& index) { return index[2] == 0 ? 1 : 1e-6; });
    check_outlier(Conv{{window, 1}}, x, w, Spot::kValue, 1e6);
  }

  // The weights count as zero, so that they cost no time. All that follows the sum is exact.
  void subnormals() {
    Tuning forced = device_.tuning();
    const int64_t channels = forced.vector_width;
    const Dims dims = {1, 11, 14, channels};
    const auto tiny = [&](const Dims& shape) {
      return random_tensor(random_, desc_of(kF32, shape), -1e-40, 1e-40);
    };
    for (const int64_t groups : {int64_t{1}, channels}) {
      const Conv op{{{same(3), same(3)}, groups}, kResidualRelu};
      std::vector<Tensor> inputs = {random(dims), tiny({3, 3, channels / groups, channels}),
                                    tiny({channels}), tiny(dims)};
      std::vector<Tensor> flushed = inputs;
      flushed[1] = random_tensor(random_, inputs[1].desc, 0, 0);
      const Tensor want = reference_conv(op, flushed, dims);
      CHECK_GT(largest_magnitude(want), 0);
      for (const uint32_t constants : {0U, kConstantWeights}) {
        for (const int winograd_channels : {0, 1}) {
          forced.winograd_channels = winograd_channels;
          device_.set_tuning(forced);
          const KernelResult got = run_kernel(device_, op, inputs, {want.desc}, constants);
          INFO(got.variant);
          CHECK_EQ(mismatch(got.outputs[0], want, 0, 0), "");
        }
      }
    }
  }

  void gradients() {
    const Window window{same(3, 2), {2, 3, 1, 1, 0}};
    for (const int64_t groups : {1, 2, 6}) {
      input_gradient({2, 5, 7, 6}, 6, window, groups);
      CHECK_EQ(filter_gradient({2, 5, 7, 6}, 6, window, groups) == "depthwise", groups == 6);
    }
    const std::string long_sum = filter_gradient({2, 9, 15, 3}, 5, {});
    CHECK_EQ(long_sum.ends_with("_split"), device_.tuning().narrow.uses_local_memory());
  }

  void windows() {
    const Tensor x = random({2, 5, 4, 19});
    const Window window{same(3, 2), {2, 1, 2, 1, 0}};
    const Tensor dy = random(output_of(x.dims(), window, 19));
    for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
      check(Pool{{kind, window}}, {x}, {dy.desc});
    }
    check(PoolGrad{{PoolKind::kMax, window}}, {dy, x}, {x.desc});
    check(PoolGrad{{PoolKind::kAverage, window}}, {dy}, {x.desc});
    const Tensor rows = random({3, 19});
    const LrnGeometry lrn{2, 1, 1.5F, 0.5F, 0.75F};
    const Tensor y = check(Lrn{lrn}, {rows}, {rows.desc});
    check(LrnGrad{lrn}, {rows, y, random(rows.dims())}, {rows.desc});
  }

  // Long rows are shared by a work-group; columns and short rows are not.
  void axes() {
    for (const Dims& dims : {Dims{2, 531, 1}, Dims{2, 259, 5}, Dims{3, 2, 1}}) {
      const Tensor x = random(dims);
      const Dims reduced = {dims[0], 1, dims[2]};
      for (const ReduceOp op : {ReduceOp::kMean, ReduceOp::kMax}) {
        check(Reduce{op, axis_bit(1)}, {x}, {desc_of(kF32, reduced)});
      }
      check(Softmax{1, dims[2] == 1}, {x}, {x.desc});
      const Tensor ties = random_tensor(random_, desc_of(DType::kI32, dims), -9, 9);
      check(Scan{1, true, true}, {ties}, {ties.desc});
      if (!device_.facts().has_i64) continue;
      check(ArgReduce{1, false, true}, {ties}, {desc_of(DType::kI64, reduced)});
    }
    if (!device_.facts().has_i64) return;
    check(TopK{1}, {random({2, 21, 3})},
          {desc_of(kF32, {2, 5, 3}), desc_of(DType::kI64, {2, 5, 3})});
  }

  void movement() {
    for (const DType dtype : {DType::kU8, kF16, kF32, DType::kI64}) {
      const Tensor x = random_tensor(random_, desc_of(dtype, {3, 18, 7}).dense({0, 2, 1}), 0, 99);
      check(relayout_copy(x.desc, x.desc.dense()), {x}, {x.desc.dense()});
    }
    const Tensor x = random({2, 7, 6, 5});
    const Tensor indices = tensor_of(DType::kI64, {4}, {6, -1, 0, 3});
    const Tensor picked = check(Gather{1}, {x, indices}, {desc_of(kF32, {2, 4, 6, 5})});
    for (const ScatterOp op : {ScatterOp::kReplace, ScatterOp::kAdd}) {
      check(Scatter{1, op}, {x, indices, random(picked.dims())}, {x.desc});
    }
    for (const int taps : {1, 2}) {
      const Resize op{1, taps == 1, spread_taps(7, 4, taps), spread_taps(6, 9, taps)};
      check(op, {x}, {desc_of(kF32, {2, 4, 9, 5})});
    }
  }

  void elementwise() {
    Elementwise op;
    op.append({ElementOp::kMul, kF32, {0, 1}});
    op.append({ElementOp::kSigmoid, kF32, {3}});
    op.append({ElementOp::kMaximum, kF32, {4, 2}});
    const Dims dims = {3, 2, 37};
    Tensor channels = random({3, 1, 1});
    channels.desc = {kF32, dims, {1, 0, 0}};
    const Tensor turned = random_tensor(random_, desc_of(kF32, dims).dense({2, 0, 1}));
    Tuning forced = device_.tuning();
    for (const int work : {0, 4096}) {
      forced.interpreted_work = work;
      device_.set_tuning(forced);
      check(op, {random(dims), channels, turned}, {desc_of(kF32, dims)});
      CHECK_EQ(variant_ == "interpreted", work > 0 && device_.facts().has_i64);
    }
  }

  // Between them, these reach the first and the last cases of the interpreter.
  void interpreted_dtypes() {
    for (const DType dtype : {kF32, DType::kI32, DType::kU8}) {
      Elementwise op;
      op.append({ElementOp::kGreater, DType::kBool, {0, 1}});
      op.append({ElementOp::kAdd, dtype, {0, 1}});
      op.append({ElementOp::kSelect, dtype, {2, 3, 1}});
      op.append({ElementOp::kCast, kF32, {4}});
      const std::vector<Tensor> inputs = {tensor_of(dtype, {2}, {5, 2}),
                                          tensor_of(dtype, {2}, {3, 7})};
      const Tensor want = tensor_of(kF32, {2}, {8, 7});
      CHECK_EQ(mismatch(run_kernel(device_, op, inputs, {want.desc}).outputs[0], want, 0, 0), "");
    }
  }

  // After some numbers of launches the queue has just been flushed.
  void waiting() {
    const std::unique_ptr<Queue> queue = device_.create_queue();
    const std::unique_ptr<Queue> reader = device_.create_queue();
    const TensorDesc desc = desc_of(kF32, {1 << 14});
    const Primitive op = relayout_copy(desc, desc);
    const KernelPtr copy = device_.prepare({op, {&desc, 1}, {&desc, 1}});
    for (int launches = 1; launches <= 33; ++launches) {
      const Tensor x = random(desc.dims);
      BufferPtr latest = device_.memory().allocate(desc.bytes(), x.data());
      for (int i = 0; i < launches; ++i) {
        const BufferPtr source = std::exchange(latest, device_.allocate(desc.bytes()));
        const Binding from{source.get()};
        const Binding to{latest.get()};
        copy->run({{&from, 1}, {&to, 1}, {}, *queue});
      }
      queue->finish();
      const Tensor got = guarded_tensor(desc);
      reader->download({latest.get()}, got.data(), desc.bytes());
      CAPTURE(launches);
      CHECK_EQ(bit_mismatch(got, x), "");
    }
  }

  // Few samples and many go through different entry points.
  void batches() {
    const std::unique_ptr<Queue> queue = device_.create_queue();
    for (const size_t count : {3, 40}) {
      struct Sample {
        Tensor x;
        TensorDesc y;
        Primitive op;
        BufferPtr buffers[2];
        Binding bindings[2];
      };
      std::vector<Sample> samples(count);
      std::vector<BatchItem> items;
      for (Sample& s : samples) {
        const Dims dims = {random_.integer(1, 9), random_.integer(2, 20)};
        s.x = random_tensor(random_, desc_of(kF32, dims).dense({1, 0}));
        s.y = s.x.desc.dense();
        s.op = relayout_copy(s.x.desc, s.y);
        s.buffers[0] = device_.memory().allocate(s.y.bytes(), s.x.data());
        s.buffers[1] = device_.allocate(s.y.bytes());
        for (const int i : {0, 1}) s.bindings[i] = {s.buffers[i].get()};
        items.push_back({{s.op, {&s.x.desc, 1}, {&s.y, 1}}, {s.bindings, 1}, {s.bindings + 1, 1}});
      }
      device_.run_batch(items, *queue);
      for (const Sample& s : samples) {
        const Tensor got = guarded_tensor(s.y);
        queue->download(s.bindings[1], got.data(), s.y.bytes());
        CHECK_EQ(bit_mismatch(got, s.x), "");
      }
    }
  }

  void half_storage() {
    conv({1, 4, 5, 6}, 11, {same(3), same(3)}, 1, kF16);
    conv({1, 3, 9, 11}, 11, {same(3), same(3)}, 11, kF16);
    winograd(kF16);
    const Tensor x = random({1, 7, 6, 11}, kF16);
    check(Pool{{PoolKind::kAverage, {{2, 2}, {2, 2}}}}, {x}, {desc_of(kF16, {1, 3, 3, 11})});
    check(Reduce{ReduceOp::kMean, axis_bit(1)}, {x}, {desc_of(kF32, {1, 1, 6, 11})});
    check(Resize{1, false, spread_taps(7, 4, 2), spread_taps(6, 3, 2)}, {x},
          {desc_of(kF16, {1, 4, 3, 11})});
  }

  void everything() {
    products();
    other_products();
    winograd();
    gradients();
    windows();
    axes();
    movement();
    elementwise();
    batches();
  }

 private:
  enum class Spot : uint8_t { kValue, kPixel, kRegion };

  static void scale(const Tensor& tensor, double (*factor_at)(const Dims&)) {
    Dims index = Dims::filled(tensor.desc.rank(), 0);
    do {
      set(tensor, index, get(tensor, index) * factor_at(index));
    } while (next_index(index, tensor.dims()));
  }

  // Puts the outlier at a random place of x, which has the output's shape.
  template <class Op>
  void check_outlier(const Op& op, const Tensor& x, const Tensor& w, Spot spot, double size) {
    const auto direct_sums = [&] {
      if constexpr (std::is_same_v<Op, Conv>) {
        return reference_conv(op, {x, w}, x.dims());
      } else {
        return reference_backprop_input(op, x, w, x.dims());
      }
    };
    const double clean_error = 1e-4 * largest_magnitude(direct_sums());
    const int64_t side = spot == Spot::kRegion ? 7 : 1;
    const int64_t top = random_.integer(0, x.dims()[1] - side);
    const int64_t left = random_.integer(0, x.dims()[2] - side);
    const auto is_within = [&](const Dims& at, int64_t margin) {
      return at[1] >= top - margin && at[1] < top + side + margin && at[2] >= left - margin &&
             at[2] < left + side + margin;
    };
    Dims at = Dims::filled(4, 0);
    do {
      if (is_within(at, 0) && (spot != Spot::kValue || at[3] == 0)) set(x, at, size);
    } while (next_index(at, x.dims()));

    const Tensor want = direct_sums();
    const KernelResult got = run_kernel(device_, op, {x, w}, {want.desc}, kConstantWeights);
    variant_ = got.variant;
    const double held_error =
        clean_error + (std::isfinite(size) ? 1e-5 * largest_magnitude(want) : 0);
    int wrong = 0;
    at = Dims::filled(4, 0);
    do {
      const double a = get(got.outputs[0], at);
      const double b = get(want, at);
      const bool is_near = std::abs(a - b) <= (is_within(at, 1) ? held_error : clean_error);
      if (a != b && !is_near && !(std::isnan(a) && std::isnan(b))) ++wrong;
    } while (next_index(at, x.dims()));
    INFO(cat(name_of(op), " ", variant_, ": ", side, " pixels a side of ", size, " at ", top, ",",
             left));
    CHECK_EQ(wrong, 0);
  }

  Tensor random(const Dims& dims, DType dtype = kF32) {
    return random_tensor(random_, desc_of(dtype, dims));
  }

  // One rounding to f16 may go the other way than the reference's.
  static double storage_error(const Tensor& want) { return want.dtype() == kF16 ? 0x1p-10 : 0; }

  // The next three give the variant's name.

  std::string input_gradient(const Dims& x, int64_t out_channels, const Window& window,
                             int64_t groups = 1) {
    const ConvBackpropInput op{{window, groups}};
    const Tensor w = random({window.height.size, window.width.size, x[3] / groups, out_channels});
    const Tensor dy = random(output_of(x, window, out_channels));
    check_product(op, {dy, w}, reference_backprop_input(op, dy, w, x), w.count() / x[3],
                  kConstantWeights);
    return variant_;
  }

  std::string filter_gradient(const Dims& x, int64_t out_channels, const Window& window,
                              int64_t groups = 1) {
    const ConvBackpropFilter op{{window, groups}};
    const Dims w = {window.height.size, window.width.size, x[3] / groups, out_channels};
    const std::vector<Tensor> inputs = {random(x), random(output_of(x, window, out_channels))};
    check_product(op, inputs, reference_backprop_filter(op, inputs[0], inputs[1], w),
                  inputs[1].count() / out_channels, 0);
    return variant_;
  }

  std::string conv(const Dims& x, int64_t out_channels, const Window& window, int64_t groups = 1,
                   DType dtype = kF32) {
    const Conv op{{window, groups}, kResidualRelu};
    const Dims w = {window.height.size, window.width.size, x[3] / groups, out_channels};
    const Dims y = output_of(x, window, out_channels);
    const std::vector<Tensor> inputs = {random(x, dtype), random(w, dtype), random({out_channels}),
                                        random(y, dtype)};
    check_product(op, inputs, reference_conv(op, inputs, y), w.product(0, 3), kConstantWeights);
    return variant_;
  }

  void check_product(const Primitive& op, const std::vector<Tensor>& inputs, const Tensor& want,
                     int64_t terms, uint32_t constants) {
    const KernelResult got = run_kernel(device_, op, inputs, {want.desc}, constants);
    variant_ = got.variant;
    INFO(cat(name_of(op), " ", variant_, " of ", inputs[0].desc, " and ", inputs[1].desc));
    const double tolerance =
        variant_ == "winograd4" ? 2e-5 * largest_magnitude(want) : sum_tolerance(kF32, terms);
    CHECK_EQ(mismatch(got.outputs[0], want, tolerance, storage_error(want)), "");
  }

  Tensor check(const Primitive& op, const std::vector<Tensor>& inputs,
               const std::vector<TensorDesc>& outputs) {
    INFO(cat(name_of(op), " of ", inputs[0].desc));
    const KernelResult got = run_kernel(device_, op, inputs, outputs);
    variant_ = got.variant;
    const std::vector<Tensor> want = reference(op, inputs, outputs);
    for (size_t i = 0; i < want.size(); ++i) {
      CHECK_EQ(mismatch(got.outputs[i], want[i], 1e-6, 1e-6 + storage_error(want[i])), "");
    }
    return want[0];
  }

  opencl::OpenClDevice device_;
  Random random_{1};
  std::string variant_;
};

const Tuning kGpu = opencl::gpu_tuning(true);

// The names say which cases tests/opencl/meson.build runs where.

TEST_CASE("gpu: tiles in local memory") { Forced(kGpu).products(); }
TEST_CASE("gpu: depthwise, grouped, batched and split products") { Forced(kGpu).other_products(); }
TEST_CASE("gpu: Winograd") { Forced(kGpu).winograd(); }
TEST_CASE("gpu: Winograd beside an outlier") { Forced(kGpu).outliers(true, {-1e9}); }
TEST_CASE("gpu: gradients of convolution") { Forced(kGpu).gradients(); }
TEST_CASE("gpu: pools and LRN") { Forced(kGpu).windows(); }
TEST_CASE("gpu: work along an axis") { Forced(kGpu).axes(); }
TEST_CASE("gpu: copies, indexing and resizing") { Forced(kGpu).movement(); }
TEST_CASE("gpu: elementwise") { Forced(kGpu).elementwise(); }
TEST_CASE("gpu: batches") { Forced(kGpu).batches(); }
TEST_CASE("gpu: f16 storage") { Forced(kGpu).half_storage(); }

TEST_CASE("values: an outlier spoils only the outputs whose windows hold it") {
  for (const Tuning& tuning : {opencl::cpu_tuning(8), kGpu}) {
    Forced forced(tuning);
    forced.outliers(true, {NAN, INFINITY, -INFINITY, -FLT_MAX, -1e9, 1e30, 1e5, 3000, 300, 100, 60,
                           30, -30, 20, 15});
    for (const int64_t groups : {1, 2, 6}) forced.outliers(false, {NAN, INFINITY, -1e9}, groups);
  }
}

TEST_CASE("values: a subnormal bias or residual survives a convolution") {
  if (!device_options(false).facts.has_subnormals) return;
  for (const Tuning& tuning : {opencl::cpu_tuning(8), kGpu}) Forced(tuning).subnormals();
}

TEST_CASE("driver: strided loops and the interpreter") {
  Forced forced(opencl::cpu_tuning(4));
  forced.movement();
  forced.elementwise();
  forced.interpreted_dtypes();
}

TEST_CASE("driver: finished work is there for another queue") {
  Forced(opencl::cpu_tuning(4)).waiting();
}

TEST_CASE("driver: it is refused if, and only if, it gets a long sum wrong") {
  constexpr int64_t kDepth = 200000;
  const std::vector<double> ones(kDepth, 1);
  const std::vector<Tensor> inputs = {tensor_of(kF32, {1, kDepth}, ones),
                                      tensor_of(kF32, {kDepth, 1}, ones)};
  opencl::DeviceOptions options = device_options(false);
  opencl::OpenClDevice trusted(options);
  const Tensor sum = run_kernel(trusted, MatMul{}, inputs, {desc_of(kF32, {1, 1})}).outputs[0];
  options.is_trusted = false;
  std::string refusal;
  try {
    const opencl::OpenClDevice tested(options);
  } catch (const Error& error) {
    refusal = error.what();
  }
  INFO(refusal);
  CHECK_EQ(refusal.empty(), get(sum, {0, 0}) == kDepth);
  CHECK((refusal.empty() || refusal.find("a long loop") != std::string::npos));
}

TEST_CASE("a primitive without a kernel is left to the CPU") {
  const TensorDesc operands[] = {desc_of(kF32, {2, 3}), desc_of(kF32, {3}), desc_of(kF32, {3})};
  opencl::OpenClDevice device(device_options(false));
  CHECK(!device.prepare({BatchNorm{}, operands, {operands, 1}}));
}

TEST_CASE("embedded: no fast local memory, 64-bit types or fma") {
  Forced(opencl::gpu_tuning(false), true).everything();
}

TEST_CASE("cpu: 8 lanes") {
  Forced forced(opencl::cpu_tuning(8));
  forced.everything();
  forced.half_storage();
}

TEST_CASE("cpu: 4 and 16 lanes") {
  for (const int lanes : {4, 16}) {
    CAPTURE(lanes);
    Forced(opencl::cpu_tuning(lanes)).everything();
  }
}

TEST_CASE("tuner: each tile that it may choose") {
  for (const Tuning& tuning : {kGpu, opencl::cpu_tuning(8)}) {
    Forced forced(tuning);
    for (const Tile& tile : opencl::candidate_tiles(tuning)) forced.check_tile(tile);
  }
}

}  // namespace
}  // namespace weft::test
