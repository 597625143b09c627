// Products and lookups with narrow weights, through each row of the table of tiles.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/cpu/product/matrix_product.h"
#include "tests/cpu/product/reference.h"

namespace weft::test {
namespace {

using cpu::dense::TileRow;
using cpu::dense::TileTable;

constexpr uint32_t kFallbacks = cpu::dense::kNarrowWeights | cpu::dense::kF32Weights;

// A matrix [columns, depth], as a model stores it and as plain numbers.
struct Weights {
  ConstantPtr constant;
  Tensor values;
  int64_t run = 32;
};

ConstantPtr transposed(const ConstantPtr& matrix) {
  const Dims& dims = matrix->desc.dims;
  return make_constant(TensorDesc::row_major(DType::kF32, {dims[1], dims[0]}),
                       Constant::Expression{Transpose{{1, 0}}, {matrix}});
}

Tensor transposed(Tensor matrix) {
  std::swap(matrix.desc.dims[0], matrix.desc.dims[1]);
  std::swap(matrix.desc.strides[0], matrix.desc.strides[1]);
  return matrix;
}

Tensor random_of(Random& random, DType dtype, const Dims& dims, double low = -1, double high = 1) {
  const Tensor narrow = random_tensor(random, TensorDesc::row_major(dtype, dims), low, high);
  std::vector<double> values;
  for (int64_t i = 0; i < narrow.count(); ++i) {
    values.push_back(load_as_double(dtype, narrow.data() + i * size_of(dtype)));
  }
  return tensor_of(DType::kF32, dims, values);
}

DType random_float_dtype(Random& random) {
  return std::array{DType::kF32, DType::kF16, DType::kBF16}.at(random.integer(0, 2));
}

Weights random_floats(Random& random, DType dtype, int64_t columns, int64_t depth) {
  if (random.coin()) {
    const Tensor values = random_of(random, dtype, {columns, depth});
    return {make_constant(values), values};
  }
  const Tensor values = random_of(random, dtype, {depth, columns});
  return {transposed(make_constant(values)), transposed(values)};
}

Weights random_codes(Random& random, const Decode& encoding, int64_t columns, int64_t depth) {
  const int bits = encoding.bits;
  const int highest = (1 << bits) - 1;
  const Dims blocks = {columns, ceil_div(depth, encoding.block)};
  const int64_t bytes = ceil_div((random.coin() ? depth : blocks[1] * encoding.block) * bits, 8);
  const int64_t kind = random.integer(0, bits < 8 ? 5 : 4);
  std::vector parts = {
      random_tensor(random, TensorDesc::row_major(DType::kU8, {columns, bytes}), 0, 256),
      random_of(random, random_float_dtype(random), blocks, -1.0 / highest, 1.0 / highest),
      random_of(random, kind == 4 ? DType::kF32 : DType::kU8,
                kind == 2 || kind == 3 || kind == 4 ? blocks : Dims{1, 1}, 0, highest)};
  if (kind == 5) parts.push_back(random_of(random, DType::kF32, {highest + 1}, 0, highest));
  const Tensor values = guarded_tensor(TensorDesc::row_major(DType::kF32, {columns, depth}));
  for (int64_t n = 0; n < columns; ++n) {
    for (int64_t k = 0; k < depth; ++k) {
      const int code =
          static_cast<int>(get(parts[0], {n, k * bits / 8})) >> (k * bits % 8) & highest;
      const Dims block = {n, k / encoding.block};
      const double level = parts.size() > 3 ? get(parts[3], {code}) : code;
      const auto step =
          static_cast<float>(level - get(parts[2], parts[2].count() > 1 ? block : Dims{0, 0}));
      set(values, {n, k}, step * get(parts[1], block));
    }
  }
  Constant::Expression expression{encoding, {}};
  for (const Tensor& part : parts) expression.inputs.push_back(make_constant(part));
  return {make_constant(values.desc, expression), values,
          encoding.block % 32 == 0 || encoding.block >= depth ? 32 : 16};
}

// A device whose kernels find one constant matrix. A CPU may be left one narrow kind of tiles.
class MatrixDevice final : public Device, private ConstantInputs {
 public:
  MatrixDevice(Device& device, ConstantPtr matrix, const TileRow* tiles = nullptr)
      : device_(device), matrix_(std::move(matrix)), tiles_(tiles) {}

  std::string id() const override { return device_.id(); }
  bool is_host() const override { return device_.is_host(); }
  BufferPtr allocate(int64_t bytes) override { return device_.allocate(bytes); }
  std::unique_ptr<Queue> create_queue() override { return device_.create_queue(); }

  KernelPtr prepare(const KernelSpec& given) override {
    using namespace cpu::dense;
    const KernelSpec spec{given.op, given.inputs, given.outputs, this};
    if (tiles_ == nullptr) return device_.prepare(spec);
    const cpu::Machine& machine = static_cast<cpu::CpuDevice&>(device_).machine();
    TileTable table(machine.simd);
    for (TileRow& row : table.rows) {
      const bool is_wanted = std::string_view(row.name) == tiles_->name;
      row.runs = is_wanted || (row.operands & kFallbacks) != 0;
      if (is_wanted) row.weight_cost = row.row_cost = 0;
    }
    const Target target{machine, vector_routines(machine.simd)};
    const TensorDesc& a = spec.inputs[0];
    std::optional<PackedMatrix> weights = PackedMatrix::of(spec, 1, false, target);
    if (!weights) return nullptr;
    return prepare_matrix_product(std::get<MatMul>(spec.op), *std::move(weights),
                                  {{}, a.dims[0], a.strides[0]}, target, table);
  }

  int64_t packed_bytes = 0;

 private:
  bool is_constant(size_t /*input*/) const override { return true; }
  BufferPtr packed(size_t /*input*/, std::string_view /*format*/,
                   FunctionRef<BufferPtr(const Tensor&)> /*pack*/) override {
    fail(Code::kUnsupported, "the matrix was widened");
  }
  std::optional<StoredMatrix> stored_matrix(size_t /*input*/) const override {
    return find_stored_matrix(*matrix_);
  }
  BufferPtr packed_matrix(size_t input, std::string_view /*format*/,
                          FunctionRef<BufferPtr(std::span<const Tensor>)> pack) override {
    const StoredMatrix stored = stored_matrix(input).value_or(StoredMatrix());
    std::vector<Tensor> parts;
    for (const Constant* part : stored.parts) parts.push_back(std::get<Tensor>(part->source));
    BufferPtr buffer = pack(parts);
    packed_bytes = buffer->bytes();
    return buffer;
  }

  Device& device_;
  ConstantPtr matrix_;
  const TileRow* tiles_;
};

std::vector<Backend> cpus() {
  std::vector<Backend> found = backends();
  std::erase_if(found, [](const Backend& backend) { return !backend.device->is_host(); });
  return found;
}

TileTable table_of(const Backend& backend) {
  return TileTable(static_cast<cpu::CpuDevice&>(*backend.device).machine().simd);
}

bool is_for_matrices(const TileRow& row) {
  return row.runs && row.operands != cpu::dense::kScaledRows &&
         !std::holds_alternative<const cpu::integer::Tiles*>(row.tiles);
}

// Rounding to 8 bits changes none of these: each run is whole steps, and has one of 127.
Tensor rows_on_steps(Random& random, int64_t rows, int64_t depth, int64_t run) {
  const Tensor a = guarded_tensor({DType::kF32, {rows, depth}, {depth + random.integer(0, 2), 1}});
  for (int64_t m = 0; m < rows; ++m) {
    for (int64_t first = 0; first < depth; first += run) {
      const int64_t end = std::min(first + run, depth);
      const double step = std::ldexp(1, static_cast<int>(random.integer(-10, -7)));
      for (int64_t k = first; k < end; ++k)
        set(a, {m, k}, step * static_cast<double>(random.integer(-127, 127)));
      set(a, {m, random.integer(first, end - 1)}, step * (random.coin() ? 127 : -127));
    }
  }
  return a;
}

// Gives the tiles that ran, each after its back end's name.
std::set<std::string> check_product(Random& random, const Weights& weights, int64_t rows) {
  const int64_t depth = weights.values.dims()[1];
  const TensorDesc c = TensorDesc::row_major(DType::kF32, {rows, weights.values.dims()[0]});
  const MatMul op{random_epilogue(random, DType::kF32), true};
  std::vector inputs = {rows_on_steps(random, rows, depth, weights.run),
                        transposed(weights.values)};
  add_epilogue_operands(random, op.epilogue, c, inputs);
  const Tensor want = reference_matmul(op, inputs, c.dims);
  std::set<std::string> ran;
  for (const Backend& backend : cpus()) {
    for (const TileRow& row : table_of(backend).rows) {
      if (!is_for_matrices(row)) continue;
      MatrixDevice device(*backend.device, transposed(weights.constant), &row);
      const KernelResult got = run_kernel(device, op, inputs, {c});
      if (!ran.insert(cat(backend.name, ": ", got.variant == "direct" ? "f32" : got.variant))
               .second)
        continue;
      INFO(cat(got.variant, epilogue_name(op), " on ", backend.name, " to ", c, ", depth ", depth));
      CHECK_EQ(mismatch(got.outputs[0], want, sum_tolerance(DType::kF32, depth), 0), "");
    }
  }
  return ran;
}

void check_lookup(const Weights& weights, bool shares_table,
                  const std::vector<Backend>& devices = cpus()) {
  const Dims& dims = weights.values.dims();
  std::vector<double> rows;
  for (int64_t row = 0; row < dims[0]; ++row)
    rows.push_back(static_cast<double>(row % 2 == 0 ? row : row - dims[0]));
  const std::vector inputs = {weights.values, tensor_of(DType::kI64, {dims[0]}, rows)};
  for (const Backend& backend : devices) {
    MatrixDevice device(*backend.device, weights.constant);
    const KernelResult got =
        run_kernel(device, Gather{0, shares_table}, inputs, {weights.values.desc.dense()});
    INFO(cat(backend.name, " of ", dims));
    CHECK_GT(device.packed_bytes, 0);
    CHECK_EQ(bit_mismatch(got.outputs[0], weights.values), "");
  }
}

TEST_CASE("each row of the table of tiles multiplies narrow weights") {
  Random random(1);
  std::set<std::string> ran;
  for (int round = 0; round < 60; ++round) {
    const int64_t rows = random.integer(1, round % 3 == 0 ? 15 : 4);
    const int64_t columns = random.coin() ? 64 * random.integer(1, 2) : random.integer(1, 150);
    const Decode encoding{2 << round % 3, std::array{16, 32, 48, 64, 256}.at(random.integer(0, 4))};
    const int64_t depth = random.coin() ? 16 * random.integer(1, 9) : random.integer(1, 140);
    const Weights codes = random_codes(random, encoding, columns, depth);
    ran.merge(check_product(random, codes, 1 + (rows + round) % 9));
    check_lookup(codes, false);
    if (round % 5 != 0) continue;
    const DType dtype = std::array{DType::kF32, DType::kF16, DType::kBF16}.at(round % 3);
    const Weights floats = random_floats(random, dtype, 128 + columns % 64, 128 + depth);
    ran.merge(check_product(random, floats, rows));
    check_lookup(floats, true);
  }
  for (const Backend& backend : cpus()) {
    for (const TileRow& row : table_of(backend).rows) {
      const std::string name = cat(backend.name, ": ", row.name);
      if (is_for_matrices(row)) CHECK_MESSAGE(ran.contains(name), name);
    }
  }
}

void check_on_accelerator(const Backend& backend, Random& random, const Weights& weights,
                          int64_t bits) {
  const auto [columns, depth] = std::pair(weights.values.dims()[0], weights.values.dims()[1]);
  check_lookup(weights, true, {backend});
  for (const int64_t rows : {1, 7, 19}) {
    const TensorDesc c = TensorDesc::row_major(DType::kF32, {rows, columns});
    const MatMul op{{true, true, rows == 7 ? ElementOp::kRelu : ElementOp::kNone}};
    std::vector inputs = {random_of(random, DType::kF32, {rows, depth}),
                          transposed(weights.values)};
    add_epilogue_operands(random, op.epilogue, c, inputs);
    MatrixDevice device(*backend.device, transposed(weights.constant));
    const KernelResult got = run_kernel(device, op, inputs, {c});
    INFO(cat(got.variant, " to ", c, ", depth ", depth));
    CHECK_EQ(mismatch(got.outputs[0], reference_matmul(op, inputs, c.dims),
                      sum_tolerance(DType::kF32, depth), 0),
             "");
    if (bits >= 16) CHECK_EQ(device.packed_bytes * 8 / weights.values.count() / 16, bits / 16);
  }
}

TEST_CASE("an accelerator keeps weights narrow, for any number of rows and for lookups") {
  const Backend& backend = backends().back();
  if (backend.device->is_host()) return;
  Random random(5);
  for (int round = 0; round < (backends().size() > 1 ? 3 : 18);) {
    const Decode encoding{2 << round % 3, std::array{16, 32, 48, 256}.at(random.integer(0, 3))};
    const Weights codes =
        random_codes(random, encoding, random.integer(1, 100), random.integer(1, 600));
    // Levels are widened.
    if (std::get<Constant::Expression>(codes.constant->source).inputs.size() > 3) continue;
    check_on_accelerator(backend, random, codes, encoding.bits);
    ++round;
  }
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    check_on_accelerator(backend, random, random_floats(random, dtype, 123, 141),
                         8 * size_of(dtype));
  }
}

TEST_CASE("narrow weights in chunks, slices, blocks of rows and threads") {
  Random random(2);
  check_product(random, random_codes(random, {4, 32}, 70, 5200), 2);
  check_product(random, random_codes(random, {8, 128}, 64, 48), 230);
  check_product(random, random_floats(random, DType::kBF16, 130, 2700), 3);
  check_product(random, random_floats(random, DType::kF16, 700, 130), 13);
}

TEST_CASE("weights that 16 bits hold take half the memory, and give the same bits") {
  Random random(3);
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    // The last column has one value that needs f32, and so keeps the whole matrix wide.
    const Tensor narrow = random_of(random, dtype, {129, 1500}, -1e-4, 1e-4);
    const Tensor wide = guarded_tensor(narrow.desc);
    std::copy_n(narrow.data(), narrow.desc.bytes(), wide.data());
    set(wide, {128, 1499}, 1 + 0x1p-20);
    check_lookup({make_constant(narrow), narrow}, false);
    check_lookup({make_constant(wide), wide}, false);
    for (const int64_t rows : {1, 2, 3, 4, 5, 9}) {
      const Tensor a = random_of(random, DType::kF32, {rows, 1500});
      for (const Backend& backend : cpus()) {
        const auto run = [&](const Tensor& weights, int64_t element_bytes) {
          MatrixDevice device(*backend.device, transposed(make_constant(weights)));
          Tensor c = run_kernel(device, MatMul(), {a, transposed(weights)},
                                {TensorDesc::row_major(DType::kF32, {rows, 129})})
                         .outputs[0];
          CHECK_EQ(device.packed_bytes / weights.count(), element_bytes);
          c.desc.dims[1] = 128;
          return c;
        };
        INFO(cat(backend.name, ", ", dtype, ", rows ", rows));
        CHECK_EQ(bit_mismatch(run(narrow, 2), run(wide, 4)), "");
      }
    }
  }
}

TEST_CASE("rows are rounded only on request, by half a step at most, and keep their NaNs") {
  Random random(4);
  const Weights weights = random_codes(random, {4, 32}, 64, 96);
  const TensorDesc c = TensorDesc::row_major(DType::kF32, {5, 64});
  for (const double scale : {1e-30, 1.0, 1e30}) {
    const std::vector inputs = {random_of(random, DType::kF32, {5, 96}, -scale, scale),
                                transposed(weights.values)};
    set(inputs[0], {3, 40}, NAN);
    set(inputs[0], {4, 95}, INFINITY);
    Tensor want = reference_matmul(MatMul(), inputs, c.dims);
    want.desc.dims[0] = 4;
    for (const Backend& backend : cpus()) {
      for (const bool may_round : {false, true}) {
        MatrixDevice device(*backend.device, transposed(weights.constant));
        Tensor got = run_kernel(device, MatMul{{}, may_round}, inputs, {c}).outputs[0];
        for (int64_t n = 0; n < 64; ++n) CHECK(!std::isfinite(get(got, {4, n})));
        got.desc.dims[0] = 4;
        INFO(cat(backend.name, ", scale ", scale, ", rounding ", may_round));
        CHECK_EQ(mismatch(got, want,
                          scale * (may_round ? 96.0 / 254 : sum_tolerance(DType::kF32, 96)), 0),
                 "");
      }
    }
  }
}

}  // namespace
}  // namespace weft::test
