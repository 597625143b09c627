#include "src/cpu/product/tile_table.h"

#include "src/core/parts.h"

#include <hwy/detect_compiler_arch.h>

#include <algorithm>

#include "src/cpu/product/scaled.h"
#include "src/os/fork_safe.h"
#include "src/os/system.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace weft::cpu::dense {
namespace {

// Asking is slow in a virtual machine, so each answer is kept.
Extension extension_of([[maybe_unused]] Simd simd) {
#if HWY_ARCH_X86
  enum Register : uint8_t { kEax, kEbx, kEcx, kEdx };
  const auto has_feature = [](unsigned subleaf, Register where, unsigned bit) {
    unsigned r[4] = {};
    return __get_cpuid_count(7, subleaf, &r[kEax], &r[kEbx], &r[kEcx], &r[kEdx]) != 0 &&
           (r[where] >> bit & 1U) != 0;
  };
  static Lazy<bool> has_avx512_vnni;
  static Lazy<bool> has_avx_vnni;
  const bool has_vnni = simd == Simd::kAvx512
                            ? has_avx512_vnni.get([&] { return has_feature(0, kEcx, 11); })
                            : has_avx_vnni.get([&] { return has_feature(1, kEax, 4); });
  return has_vnni ? Extension::kDot : Extension::kNone;
#elif HWY_ARCH_ARM_A64
  static Lazy<Extension> extension;
  return extension.get([] {
    const auto [dot, i8mm] = arm_extensions();
    return !dot ? Extension::kNone : i8mm ? Extension::kMatrix : Extension::kDot;
  });
#else
  return Extension::kNone;
#endif
}

constexpr integer::Routines kNoByteRoutines{};
constexpr NarrowRoutines kNoNarrowRoutines{};

bool exists(const TileSet* set) { return std::ranges::max(set->max_rows) > 0; }
bool exists(CodeTiles tiles) { return tiles != nullptr; }
bool exists(const integer::Tiles* tiles) { return tiles->panel_vectors > 0; }

}  // namespace

TileTable::TileTable(Simd simd)
    : TileTable(simd, builds("bytes") ? integer::routines_for(simd) : kNoByteRoutines,
                extension_of(simd)) {}

TileTable::TileTable(Simd simd, const integer::Routines& bytes, Extension available) {
  using enum Extension;
  const Routines& f32 = vector_routines(simd);
  const NarrowRoutines& narrow = builds("matrices") ? narrow_routines(simd) : kNoNarrowRoutines;
  const ScaledRoutines& scaled = scaled_routines(simd);
  const double lookup_cost = simd == Simd::kAvx512 ? 3 : 10;  // elsewhere it is a gather
  const int64_t tall = simd == Simd::kAvx512 || simd == Simd::kNeon ? 6 : 4;
  // clang-format off
  rows = {{
    {"f32",           kFloatRows | kF32Weights,     kNone,   0,           0,    1,    &f32.dense},
    {"widened",       kFloatRows | kNarrowWeights,  kNone,   11,          0,    1,    &f32.dense},
    {"f16",           kFloatRows | kF16Weights,     kNone,   3,           6,    1,    &narrow.f16},
    {"bf16",          kFloatRows | kBF16Weights,    kNone,   3,           6,    1,    &narrow.bf16},
    {"codes",         kFloatRows | kCodes,          kNone,   5,           3,    1,    narrow.codes},
    {"steps",         kFloatRows | kStepTable,      kNone,   lookup_cost, 3,    1,    narrow.steps},
    {"2 bits, dot",   kRoundedRows | kCodes2,       kDot,    0.5,         tall, 0.35, narrow.rounded_dot[0]},
    {"4 bits, dot",   kRoundedRows | kCodes4,       kDot,    0.4,         tall, 0.35, narrow.rounded_dot[1]},
    {"8 bits, dot",   kRoundedRows | kCodes8,       kDot,    0.1,         tall, 0.35, narrow.rounded_dot[2]},
    {"2 bits, pairs", kRoundedRows | kCodes2,       kNone,   0.5,         tall, 0.55, narrow.rounded_paired[0]},
    {"4 bits, pairs", kRoundedRows | kCodes4,       kNone,   0.4,         tall, 0.55, narrow.rounded_paired[1]},
    {"8 bits, pairs", kRoundedRows | kCodes8,       kNone,   0.8,         tall, 1.4,  narrow.rounded_paired[2]},
    {"scaled, dot",   kScaledRows,                  kDot,    0,           0,    0.5,  &scaled.dot},
    {"scaled, pairs", kScaledRows,                  kNone,   0,           0,    0.65, &scaled.paired},
    {"matrix",        kByteImages,                  kMatrix, 0,           0,    0.15, &bytes.octets},
    {"dot",           kByteImages,                  kDot,    0,           0,    0.25, &bytes.quads},
    {"bounded",       kByteImages | kLittleExcess,  kNone,   0,           0,    0.8,  &bytes.bounded_quads},
    {"pairs",         kByteImages,                  kNone,   0,           0,    1,    &bytes.pairs},
    {"depthwise",     kDepthwiseByteImages,         kNone,   0,           0,    1,    &bytes.depthwise},
  }};
  // clang-format on
  for (TileRow& row : rows) {
    row.runs =
        row.needs <= available && std::visit([](auto tiles) { return exists(tiles); }, row.tiles);
  }
}

const TileRow* TileTable::best(uint32_t operands, int64_t product_rows) const {
  const auto cost_of = [&](const TileRow& row) {
    const int64_t tiles = row.tile_rows > 0 ? ceil_div(product_rows, row.tile_rows) : 1;
    return row.weight_cost * static_cast<double>(tiles) +
           row.row_cost * static_cast<double>(product_rows);
  };
  const TileRow* found = nullptr;
  for (const TileRow& row : rows) {
    if (!row.runs || (row.operands & ~operands) != 0) continue;
    if (found == nullptr || cost_of(row) < cost_of(*found)) found = &row;
  }
  return found;
}

}  // namespace weft::cpu::dense
