#include "tests/cpu/product/wide_backend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "src/cpu/cpu_device.h"
#include "src/cpu/product/tiles-inl.h"

namespace weft::test {
namespace {

// The functions are kept out of line, or the unrolled tiles would take minutes to compile.
struct SixteenLanes {
  static constexpr int64_t kLanes = 16;
  static constexpr bool kUnrolls = false;
  using Element = float;
  using Vector = std::array<float, kLanes>;

  static HWY_NOINLINE Vector broadcast(float value) {
    Vector v;
    v.fill(value);
    return v;
  }
  static HWY_NOINLINE Vector load_first(const float* from, int64_t count) {
    Vector v{};
    std::copy_n(from, count, v.begin());
    return v;
  }
  static HWY_NOINLINE void store_first(const Vector& v, float* to, int64_t count) {
    std::copy_n(v.begin(), count, to);
  }
  static Vector load(const float* from) { return load_first(from, kLanes); }
  static void store(const Vector& v, float* to) { store_first(v, to, kLanes); }
  static HWY_NOINLINE Vector mul_add(const Vector& a, const Vector& b, const Vector& c) {
    Vector v;
    for (size_t i = 0; i < v.size(); ++i) v[i] = a[i] * b[i] + c[i];
    return v;
  }
  static Vector add(const Vector& a, const Vector& b) { return mul_add(a, broadcast(1), b); }
  static HWY_NOINLINE Vector abs(Vector v) {
    for (float& lane : v) lane = std::abs(lane);
    return v;
  }
  static HWY_NOINLINE bool any_below(const Vector& v, float limit) {
    return std::ranges::any_of(v, [&](float lane) { return lane < limit; });
  }
  static HWY_NOINLINE Vector at_least(const Vector& x, const Vector& low) {
    Vector v;
    for (size_t i = 0; i < v.size(); ++i) v[i] = std::max(x[i], low[i]);
    return v;
  }
  static HWY_NOINLINE Vector at_most(const Vector& x, const Vector& high) {
    Vector v;
    for (size_t i = 0; i < v.size(); ++i) v[i] = std::min(x[i], high[i]);
    return v;
  }
};

class WideDevice final : public Device {
 public:
  WideDevice()
      : cpu_(allocator(), {.threads = 2}),
        routines_(cpu::dense::vector_routines(cpu_.machine().simd)) {
    routines_.dense = cpu::dense::HWY_NAMESPACE::make_tile_set<SixteenLanes, false, 6, 4>();
  }

  std::string id() const override { return cpu_.id(); }
  bool is_host() const override { return true; }
  BufferPtr allocate(int64_t bytes) override { return cpu_.allocate(bytes); }
  std::unique_ptr<Queue> create_queue() override { return cpu_.create_queue(); }

  KernelPtr prepare(const KernelSpec& spec) override {
    const cpu::dense::Target target{cpu_.machine(), routines_};
    const auto by_primitive = [&](const auto& op) -> KernelPtr {
      if constexpr (requires { cpu::dense::prepare_for(op, spec, target); }) {
        return cpu::dense::prepare_for(op, spec, target);
      }
      return nullptr;
    };
    return std::visit(by_primitive, spec.op);
  }

 private:
  cpu::CpuDevice cpu_;
  cpu::dense::Routines routines_;
};

}  // namespace

const std::vector<Backend>& dense_backends() {
  static const std::vector<Backend> all = [] {
    std::vector<Backend> list = backends();
    // The tests also check which algorithms the CPU chooses, so they cannot do without it.
    if (!list[0].device->is_host()) {
      list.push_back({"cpu", std::make_shared<cpu::CpuDevice>(allocator(), cpu::CpuOptions())});
    }
    if (std::getenv("WEFT_TEST_BACKEND") == nullptr) {
      list.push_back({"wide tiles", std::make_shared<WideDevice>()});
    }
    return list;
  }();
  return all;
}

}  // namespace weft::test
