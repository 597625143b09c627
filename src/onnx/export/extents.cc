// A formula has at most three free numbers, and must hold exactly in each of the many probes. One
// whose numbers the probes leave open is no fit.
#include "src/onnx/export/extents.h"

#include <numeric>

namespace weft::onnx::exporting {
namespace {

// A formula that overflows is a wrong one, and only has to fail its test.
int64_t wrapping_mul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
int64_t wrapping_sub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
int64_t wrapping_add(int64_t a, int64_t b) { return wrapping_sub(a, wrapping_sub(0, b)); }

Series joined(Series a, const Series& b, int64_t (*op)(int64_t, int64_t)) {
  for (size_t probe = 0; probe < a.size(); ++probe) a[probe] = op(a[probe], b[probe]);
  return a;
}

bool is_moderate(const Series& series) {
  constexpr int64_t kBound = int64_t{1} << 52;
  return std::ranges::all_of(series,
                             [](int64_t value) { return -kBound < value && value < kBound; });
}

}  // namespace

void ExtentSolver::note(Ref tensor, int axis, Series extents) {
  if (is_fixed(extents) || std::ranges::count(sources_, extents, &Source::extents) > 0) return;
  sources_.push_back({tensor, axis, std::move(extents)});
}

// number = (factor * x + offset) / divisor, without a remainder.
bool ExtentSolver::fit_line(const Series& x, const Series& number, Formula& formula) {
  if (is_fixed(x) || !is_moderate(x)) return false;
  const auto other = std::ranges::find_if(x, [&](int64_t value) { return value != x[0]; });
  const int64_t run = *other - x[0];
  const int64_t rise = number[other - x.begin()] - number[0];
  const int64_t common = run > 0 ? std::gcd(run, rise) : -std::gcd(run, rise);
  formula.factor = rise / common;
  formula.divisor = run / common;
  const auto offset_at = [&](size_t probe) {
    return wrapping_sub(wrapping_mul(number[probe], formula.divisor),
                        wrapping_mul(x[probe], formula.factor));
  };
  formula.offset = offset_at(0);
  for (size_t probe = 1; probe < x.size(); ++probe) {
    if (offset_at(probe) != formula.offset) return false;
  }
  return true;
}

// number = floor((x + offset) / divisor) * multiple.
bool ExtentSolver::fit_stairs(const Series& x, const Series& number, Formula& formula) {
  constexpr int64_t kMaxDivisor = 64;
  if (!is_moderate(x) || std::ranges::min(number) < 0) return false;
  formula.multiple = 0;
  for (const int64_t value : number) formula.multiple = std::gcd(formula.multiple, value);
  for (formula.divisor = 2; formula.divisor <= kMaxDivisor; ++formula.divisor) {
    Series lowest_offsets;
    for (size_t probe = 0; probe < x.size(); ++probe) {
      lowest_offsets.push_back(number[probe] / formula.multiple * formula.divisor - x[probe]);
    }
    formula.offset = std::ranges::max(lowest_offsets);
    if (formula.offset - std::ranges::min(lowest_offsets) == formula.divisor - 1) return true;
  }
  return false;
}

std::optional<ExtentSolver::Formula> ExtentSolver::fit_joined(const Series& number) const {
  struct Join {
    const char* op;
    int64_t (*apply)(int64_t, int64_t);
  };
  constexpr Join kJoins[] = {{"Mul", wrapping_mul}, {"Add", wrapping_add}, {"Sub", wrapping_sub}};
  const auto end = sources_.end();
  for (auto a = sources_.begin(); a != end; ++a) {
    for (auto b = a; b != end; ++b) {
      for (const Join& join : kJoins) {
        Formula formula{{&*a, &*b}, join.op};
        if (fit_line(joined(a->extents, b->extents, join.apply), number, formula)) return formula;
      }
      const Series product = joined(a->extents, b->extents, wrapping_mul);
      if (product[0] == 0 || !is_moderate(product) || number[0] % product[0] != 0) continue;
      for (auto c = b; c != end; ++c) {
        Formula formula{{&*a, &*b, &*c}, "Mul"};
        if (fit_line(joined(product, c->extents, wrapping_mul), number, formula)) return formula;
      }
    }
  }
  return std::nullopt;
}

std::optional<ExtentSolver::Formula> ExtentSolver::fit(const Series& number) const {
  if (!is_moderate(number)) return std::nullopt;
  const auto equal = std::ranges::find(sources_, number, &Source::extents);
  if (equal != sources_.end()) return Formula{{&*equal}};
  for (const auto fit_one : {fit_line, fit_stairs}) {
    for (const Source& source : sources_) {
      Formula formula{{&source}};
      if (fit_one(source.extents, number, formula)) return formula;
    }
  }
  return fit_joined(number);
}

Ref ExtentSolver::compute(const Series& number) {
  if (is_fixed(number)) return writer_.integer(number[0]);
  if (const auto known = computed_.find(number); known != computed_.end()) return known->second;
  const Formula formula = *fit(number);
  Ref result = Ref::kAbsent;
  for (const Source* source : formula.sources) {
    const auto [entry, is_new] = computed_.emplace(source->extents, Ref::kAbsent);
    if (is_new) {
      entry->second = writer_.node("Shape", {source->tensor},
                                   {{"start", source->axis}, {"end", source->axis + 1}});
    }
    const Ref extent = entry->second;
    result = result == Ref::kAbsent ? extent : writer_.node(formula.op, {result, extent});
  }
  const auto apply = [&](const char* op, int64_t operand, int64_t neutral) {
    if (operand != neutral) result = writer_.node(op, {result, writer_.integer(operand)});
  };
  apply("Mul", formula.factor, 1);
  apply("Add", formula.offset, 0);
  apply("Div", formula.divisor, 1);
  apply("Mul", formula.multiple, 1);
  return computed_[number] = result;
}

}  // namespace weft::onnx::exporting
