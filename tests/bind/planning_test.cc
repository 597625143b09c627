// The parts of the compiler that are plain algorithms: views and the memory plan.
#include <doctest/doctest.h>

#include <algorithm>

#include "src/core/error.h"
#include "src/plan/layout.h"
#include "src/plan/memory_plan.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

std::vector<int64_t> offsets_in_order(const TensorDesc& desc) {
  std::vector<int64_t> offsets;
  Dims index = Dims::filled(desc.rank(), 0);
  do {
    offsets.push_back(desc.offset_of(index));
  } while (next_index(index, desc.dims));
  return offsets;
}

Dims random_factors(Random& random, int64_t count) {
  Dims dims;
  for (int64_t axes = random.integer(0, 4); axes > 0; --axes) {
    int64_t factor = random.integer(1, 6);
    while (count % factor != 0) --factor;
    dims.push_back(factor);
    count /= factor;
  }
  dims.push_back(count);
  return dims;
}

bool collide(const Temporary& a, const Temporary& b) {
  return a.arena == b.arena && a.first_step <= b.last_step && b.first_step <= a.last_step &&
         a.offset_bytes < b.offset_bytes + b.bytes && b.offset_bytes < a.offset_bytes + a.bytes;
}

}  // namespace

TEST_CASE("a reshaped view visits the same memory in the same order") {
  Random random(1);
  int views = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    TensorDesc input = TensorDesc::row_major(DType::kF32, random_factors(random, 72));
    if (random.coin()) input = input.dense(random.permutation(input.rank()));
    if (random.coin()) input.strides[random.integer(0, input.rank() - 1)] *= random.integer(-1, 2);
    const std::optional<View> view = apply_view(Reshape{}, input, random_factors(random, 72));
    if (input.is_row_major()) REQUIRE(view);
    if (!view) continue;
    views += input.is_row_major() ? 0 : 1;
    REQUIRE(offsets_in_order(view->desc) == offsets_in_order(input));
  }
  CHECK_GT(views, 100);
}

TEST_CASE("temporaries that live together never share memory") {
  Random random(2);
  for (const int64_t limit : {INT64_MAX, int64_t{8192}}) {
    std::vector<Temporary> temporaries;
    for (int step = 0; step < 400; ++step) {
      temporaries.push_back(
          {random.integer(1, 5000), step / 2, step / 2 + static_cast<int>(random.integer(0, 6))});
    }
    const std::vector<int64_t> arenas = plan_memory(temporaries, limit);
    CHECK_EQ(arenas.size() > 1, limit < INT64_MAX);
    CHECK_LE(std::ranges::max(arenas), limit);
    for (const Temporary& a : temporaries) {
      REQUIRE_EQ(a.offset_bytes % 64, 0);
      REQUIRE_LE(a.offset_bytes + a.bytes, arenas[a.arena]);
      REQUIRE_EQ(std::ranges::count_if(temporaries, [&](const auto& b) { return collide(a, b); }),
                 1);
    }
  }
}

TEST_CASE("a gap that is too small for what comes later is not wasted") {
  std::vector<Temporary> temporaries = {{64, 0, 0}, {64, 0, 2}, {128, 1, 2}};
  CHECK_EQ(plan_memory(temporaries, INT64_MAX)[0], 192);
  CHECK(!collide(temporaries[0], temporaries[1]));
  CHECK(!collide(temporaries[1], temporaries[2]));
}

TEST_CASE("a chain needs two buffers, and one above the device's limit is refused") {
  std::vector<Temporary> chain;
  for (int step = 0; step < 100; ++step) chain.push_back({1024, step, step + 1});
  CHECK_EQ(plan_memory(chain, INT64_MAX)[0], 2048);
  CHECK_THROWS_AS(plan_memory(chain, 1000), Error);
}

}  // namespace weft::test
