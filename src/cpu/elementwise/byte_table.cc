// A function of bytes, as a table. A shuffle reads 16 of its entries, so a vector takes 16 of
// those.
#include "src/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/elementwise/byte_table.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

void look_up(const uint8_t* table, const uint8_t* x, int64_t count, uint8_t* y) {
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // A shuffle gives 0 for an index whose top bit is set. Each half of the table takes the index
  // less 0, 16, 32 and so on, so every row up to its own answers, and their differences add up.
  const hn::ScalableTag<uint8_t> d;
  const hn::RebindToSigned<decltype(d)> with_sign;
  hn::Vec<decltype(d)> rows[16];
  for (size_t row = 0; row < 16; ++row) {
    HWY_ALIGN uint8_t entries[16];
    for (size_t k = 0; k < 16; ++k) {
      entries[k] = table[16 * row + k] ^ (row % 8 > 0 ? table[16 * (row - 1) + k] : 0);
    }
    rows[row] = hn::LoadDup128(d, entries);
  }
  constexpr auto kStep = static_cast<int64_t>(kLanesOf<decltype(d)>);
  for (; i + kStep <= count; i += kStep) {
    auto low = hn::BitCast(with_sign, hn::LoadU(d, x + i));
    auto high = hn::Xor(low, hn::Set(with_sign, -128));
    auto found = hn::Zero(d);
#pragma GCC unroll 8
    for (size_t row = 0; row < 8; ++row) {
      found = hn::Xor(found, hn::Xor(hn::TableLookupBytesOr0(rows[row], hn::BitCast(d, low)),
                                     hn::TableLookupBytesOr0(rows[row + 8], hn::BitCast(d, high))));
      low = hn::SaturatedSub(low, hn::Set(with_sign, 16));
      high = hn::SaturatedSub(high, hn::Set(with_sign, 16));
    }
    hn::StoreU(found, d, y + i);
  }
#elif WEFT_TARGET_IS_NEON && HWY_ARCH_ARM_A64
  // This shuffle reads 64 entries, and keeps a lane whose index is beyond them.
  const uint8x16x4_t quarters[] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                                   vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
  for (; i + 16 <= count; i += 16) {
    const uint8x16_t index = vld1q_u8(x + i);
    uint8x16_t found = vqtbl4q_u8(quarters[0], index);
    found = vqtbx4q_u8(found, quarters[1], veorq_u8(index, vdupq_n_u8(64)));
    found = vqtbx4q_u8(found, quarters[2], veorq_u8(index, vdupq_n_u8(128)));
    vst1q_u8(y + i, vqtbx4q_u8(found, quarters[3], veorq_u8(index, vdupq_n_u8(192))));
  }
#endif
  for (; i < count; ++i) y[i] = table[x[i]];
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

class ByteTableKernel final : public Kernel {
 public:
  ByteTableKernel(int64_t count, const Machine& machine)
      : count_(count), loop_(WEFT_FOR_SIMD(machine.simd, look_up)), pool_(machine.pool) {}

  void run(const Launch& launch) const override {
    constexpr int64_t kGrainBytes = 32768;
    pool_.for_ranges(count_, kGrainBytes, [&](int64_t begin, int64_t end, int /*slot*/) {
      loop_(launch.inputs[1].as<uint8_t>(), launch.inputs[0].as<uint8_t>() + begin, end - begin,
            launch.outputs[0].as<uint8_t>() + begin);
    });
  }

 private:
  int64_t count_;
  void (*loop_)(const uint8_t* table, const uint8_t* x, int64_t count, uint8_t* y);
  ThreadPool& pool_;
};

}  // namespace

KernelPtr prepare(const ByteTable& /*op*/, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<ByteTableKernel>(spec.outputs[0].count(), machine);
}

}  // namespace weft::cpu
#endif
