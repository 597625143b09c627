// The tiles of product.h on single elements: for dtypes without vector kernels, and for depthwise
// products narrower than any vector. Integers are unsigned here, so that they wrap.
#include <cmath>

#include "src/core/parts.h"
#include "src/cpu/product/tiles-inl.h"

namespace weft::cpu::dense {
namespace {

template <class T>
struct OneLane {
  using Element = T;
  using Vector = T;
  static constexpr int64_t kLanes = 1;
  static constexpr bool kUnrolls = false;

  static T broadcast(T value) { return value; }
  static T load(const T* from) { return *from; }
  static void store(T value, T* to) { *to = value; }
  static T load_first(const T* from, int64_t /*count*/) { return *from; }
  static void store_first(T value, T* to, int64_t /*count*/) { *to = value; }
  static T add(T a, T b) { return a + b; }
  static T mul_add(T a, T b, T c) { return a * b + c; }
  static T abs(T value) { return std::abs(value); }
  static bool any_below(T value, T limit) { return value < limit; }
  static T at_least(T value, T low) { return value < low ? low : value; }
  static T at_most(T value, T high) { return value > high ? high : value; }
};

// Panels of two columns, and one of three for an odd total.
template <class T, bool kDepthwise>
constexpr TileSet kRowTiles = [] {
  TileSet set{sizeof(T), 1, 2};
  HWY_NAMESPACE::add_tiles<OneLane<T>, kDepthwise, 1, 1>(set);
  HWY_NAMESPACE::add_tiles<OneLane<T>, kDepthwise, 2, 1>(set);
  HWY_NAMESPACE::add_tiles<OneLane<T>, kDepthwise, 3, 1>(set);
  return set;
}();

// A build that is optimised for size has the fewest tiles that serve.
template <class T, int kRows>
#ifdef __OPTIMIZE_SIZE__
constexpr TileSet kDenseTiles = kRowTiles<T, false>;
#else
constexpr TileSet kDenseTiles = HWY_NAMESPACE::make_tile_set<OneLane<T>, false, kRows, 4>();
#endif

// One column at a time, for products that are too rare to pay for more code.
template <class T, bool kDepthwise>
constexpr TileSet kColumnTiles = [] {
  TileSet set{sizeof(T), 1, 1};
  HWY_NAMESPACE::add_tiles<OneLane<T>, kDepthwise, 1, 2>(set);
  return set;
}();

constexpr Routines kF32 = {{}, kRowTiles<float, true>};
constexpr Routines kF64 = {kDenseTiles<double, 2>, kColumnTiles<double, true>};
constexpr Routines kI32 = {kDenseTiles<uint32_t, 1>, kColumnTiles<uint32_t, true>};
constexpr Routines kI64 = {kColumnTiles<uint64_t, false>, {}};

}  // namespace

const Routines* plain_routines(DType dtype) {
  switch (dtype) {
    case DType::kF32: require_part("depthwise"); return &kF32;
    case DType::kF64: require_part("f64"); return &kF64;
    case DType::kI32: require_part("integer_products"); return &kI32;
    case DType::kI64: require_part("integer_products"); return &kI64;
    default: return nullptr;
  }
}

}  // namespace weft::cpu::dense
