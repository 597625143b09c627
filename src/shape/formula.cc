#include "src/shape/formula.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft {
namespace {

using Bounds = Formula::Bounds;

// Keeps coefficients so far from overflow that they can be negated, and their divisors found.
constexpr int64_t kLargestCoefficient = int64_t{1} << 61;

bool is_moderate(int64_t number) {
  return number >= -kLargestCoefficient && number <= kLargestCoefficient;
}

// sum += a * b; false on overflow.
bool add_product(int64_t& sum, int64_t a, int64_t b) {
  int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(sum, product, &sum);
}

// `value_of` gives that of an operand's formula. False on overflow, or a division by 0.
template <class Operands, class ValueOf>
bool compute(Formula::Kind kind, int64_t number, const Operands& operands, const ValueOf& value_of,
             int64_t& result) {
  using enum Formula::Kind;
  const auto at = [&](size_t i) {
    return operands[i].formula ? value_of(operands[i].formula) : operands[i].factor;
  };
  result = kind == kProduct ? 1 : number;
  switch (kind) {
    case kDimension: break;
    case kSum:
      for (size_t i = 0; i < operands.size(); ++i) {
        if (!add_product(result, operands[i].formula ? operands[i].factor : 1, at(i))) return false;
      }
      break;
    case kProduct:
      for (size_t i = 0; i < operands.size(); ++i) {
        if (__builtin_mul_overflow(result, at(i), &result)) return false;
      }
      break;
    case kQuotient:
      if (at(1) == 0 || (at(1) == -1 && at(0) == INT64_MIN)) return false;
      result = at(0) / at(1) - (at(0) % at(1) != 0 && (at(0) < 0) != (at(1) < 0) ? 1 : 0);
      break;
    case kSmaller: result = std::min(at(0), at(1)); break;
    case kLarger: result = std::max(at(0), at(1)); break;
    case kEqual: result = at(0) == at(1) ? 1 : 0; break;
    case kLess: result = at(0) < at(1) ? 1 : 0; break;
    case kChoice: result = at(at(0) != 0 ? 1 : 2); break;
  }
  return true;
}

int64_t traced_value(const Formula* formula) { return formula->value; }

Bounds exact_or_wider(double low, double high) {
  constexpr double kExact = 0x1p52;
  return {low < -kExact ? -HUGE_VAL : std::min(low, kExact),
          high > kExact ? HUGE_VAL : std::max(high, -kExact)};
}

Bounds times(Bounds a, Bounds b) {
  const auto corner = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::minmax(
      {corner(a.low, b.low), corner(a.low, b.high), corner(a.high, b.low), corner(a.high, b.high)});
  return exact_or_wider(low, high);
}

Bounds bounds_of(int64_t number) {
  return exact_or_wider(static_cast<double>(number), static_cast<double>(number));
}

Bounds bounds_of(const Formula::Operand& operand) {
  const Bounds factor = bounds_of(operand.factor);
  return operand.formula != nullptr ? times(factor, operand.formula->bounds) : factor;
}

Bounds bounds_of(const Formula& formula) {
  using enum Formula::Kind;
  const auto at = [&](size_t i) { return bounds_of(formula.operands[i]); };
  Bounds all = bounds_of(formula.kind == kProduct ? 1 : formula.number);
  switch (formula.kind) {
    case kDimension: return {0, HUGE_VAL};
    case kSum:
      for (size_t i = 0; i < formula.operands.size(); ++i) {
        all = exact_or_wider(all.low + at(i).low, all.high + at(i).high);
      }
      return all;
    case kProduct:
      for (size_t i = 0; i < formula.operands.size(); ++i) all = times(all, at(i));
      return all;
    case kQuotient:
      if (at(1).low < 0) return {-HUGE_VAL, HUGE_VAL};
      return {std::min(at(0).low, 0.0), std::max(at(0).high, 0.0)};
    case kSmaller: return {std::min(at(0).low, at(1).low), std::min(at(0).high, at(1).high)};
    case kLarger: return {std::max(at(0).low, at(1).low), std::max(at(0).high, at(1).high)};
    case kChoice: return {std::min(at(1).low, at(2).low), std::max(at(1).high, at(2).high)};
    case kEqual:
    case kLess: break;
  }
  return {0, 1};
}

size_t index_of(const Formula::Operand& operand) { return operand.formula->index; }

}  // namespace

Extent Formulas::add_dimension(int64_t extent) {
  Formula& formula = formulas_.emplace_back(Formula{
      Kind::kDimension, dimension_count_++, {}, this, formulas_.size(), extent, {0, HUGE_VAL}});
  Extent result = extent;
  result.formula_ = &formula;
  return result;
}

std::vector<int64_t> Formulas::traced_values() const {
  std::vector<int64_t> values;
  for (const Formula& formula : formulas_) values.push_back(formula.value);
  return values;
}

bool Formulas::admits_one_shape() const {
  return std::ranges::all_of(formulas_, [](const Formula& formula) {
    return formula.kind != Kind::kDimension || formula.is_guarded;
  });
}

void Formulas::drop_guards() {
  for (Formula& formula : formulas_) {
    formula.is_guarded = false;
    formula.earlier_equal = nullptr;
  }
  applied_.clear();
}

std::optional<std::vector<int64_t>> Formulas::evaluate(std::span<const int64_t> dimensions) const {
  std::vector<int64_t> values;
  const auto dimension = [&](size_t index) { return dimensions[index]; };
  if (!FormulaTable(*this).evaluate(dimension, values)) return {};
  return values;
}

Formula::Operand Formulas::operand_of(Extent extent) {
  Formula* formula = formula_of(extent);
  return {formula != nullptr ? 1 : extent.value_, formula};
}

std::optional<Extent> Formulas::apply(Kind kind, Extent a, Extent b, Extent c) {
  const Operand operands[] = {operand_of(a), operand_of(b), operand_of(c)};
  const auto* found = std::ranges::find_if(operands, &Operand::formula);
  if (found == std::end(operands)) {
    int64_t number = 0;
    const auto used = std::span(operands).first(kind == Kind::kChoice ? 3 : 2);
    return compute(kind, 0, used, traced_value, number) ? std::optional<Extent>(number)
                                                        : std::nullopt;
  }
  Formulas& owner = *found->formula->owner;
  Hash key;
  key.add(static_cast<uint64_t>(kind));
  for (const Extent extent : {a, b, c}) add_to_hash(key, extent);
  if (const auto known = owner.applied_.find(key); known != owner.applied_.end()) {
    return known->second;
  }
  try {
    return owner.applied_.emplace(key, owner.simplest(kind, a, b, c)).first->second;
  } catch (const Overflow&) {
    // As numbers the operands may still be in range.
    return apply(kind, int64_t{a}, int64_t{b}, int64_t{c});
  }
}

Extent Formulas::intern(Kind kind, int64_t number, Operands operands) {
  // Squaring would double a product's length, and a long sum takes cubic time to build.
  constexpr size_t kMaxOperands = 64;
  if (operands.size() > kMaxOperands) throw Overflow{};
  Hash key;
  key.add(static_cast<uint64_t>(kind)).add(number);
  for (const Operand& operand : operands) {
    key.add(operand.factor).add(operand.formula != nullptr ? operand.formula->index + 1 : 0);
  }
  auto found = interned_.find(key);
  if (found == interned_.end()) {
    Formula formula{kind, number, std::move(operands), this, formulas_.size()};
    if (!compute(kind, number, formula.operands, traced_value, formula.value)) throw Overflow{};
    formula.bounds = bounds_of(formula);
    found = interned_.emplace(key, &formulas_.emplace_back(std::move(formula))).first;
  }
  Extent result = found->second->value;
  result.formula_ = found->second;
  return result;
}

Extent Formulas::simplest(Kind kind, Extent a, Extent b, Extent c) {
  const Operand first = operand_of(a);
  const Operand second = operand_of(b);
  if (kind == Kind::kSum) return sum(0, {first, second});
  if (kind == Kind::kQuotient) return quotient(a, b);
  if (kind == Kind::kProduct) {
    Factors all = factors_of(a);
    const Factors more = factors_of(b);
    all.formulas.insert(all.formulas.end(), more.formulas.begin(), more.formulas.end());
    if (__builtin_mul_overflow(all.factor, more.factor, &all.factor)) throw Overflow{};
    return product(std::move(all));
  }
  if (kind == Kind::kChoice) {
    if (first.formula == nullptr) return first.factor != 0 ? b : c;
    return always_equal(b, c) ? b : intern(kind, 0, {first, second, operand_of(c)});
  }
  const auto [low, high] = difference(a, b);
  if (kind == Kind::kSmaller && (high <= 0 || low >= 0)) return high <= 0 ? a : b;
  if (kind == Kind::kLarger && (high <= 0 || low >= 0)) return high <= 0 ? b : a;
  if (kind == Kind::kLess && (high < 0 || low >= 0)) return high < 0;
  if (kind == Kind::kEqual && (high < 0 || low > 0 || low == high)) return low == 0;
  return intern(kind, 0, {first, second});
}

// Of a - b. A slice's end is often the largest or the smallest number.
Formula::Bounds Formulas::difference(Extent a, Extent b) {
  if (always_equal(a, INT64_MAX) || always_equal(b, INT64_MIN)) return {0, HUGE_VAL};
  if (always_equal(a, INT64_MIN) || always_equal(b, INT64_MAX)) return {-HUGE_VAL, 0};
  const Operand second = operand_of(b);
  try {
    return bounds_of(operand_of(sum(0, {operand_of(a), {-second.factor, second.formula}})));
  } catch (const Overflow&) {
    const Bounds first = bounds_of(operand_of(a));
    return {first.low - bounds_of(second).high, first.high - bounds_of(second).low};
  }
}

Extent Formulas::sum(int64_t number, const Operands& terms) {
  Operands merged;
  const auto add = [&](int64_t factor, const Operand& term) {
    int64_t* total = &number;
    if (term.formula != nullptr && !term.formula->is_guarded) {
      const auto found = std::ranges::find(merged, term.formula, &Operand::formula);
      total = found != merged.end() ? &found->factor
                                    : &merged.emplace_back(Operand{0, term.formula}).factor;
    } else if (term.formula != nullptr &&
               __builtin_mul_overflow(factor, term.formula->value, &factor)) {
      throw Overflow{};
    }
    if (!add_product(*total, factor, term.factor) || !is_moderate(*total)) throw Overflow{};
  };
  for (const Operand& term : terms) {
    if (term.formula == nullptr || term.formula->kind != Kind::kSum) {
      add(1, term);
      continue;
    }
    add(term.factor, {term.formula->number});
    for (const Operand& inner : term.formula->operands) add(term.factor, inner);
  }
  std::erase_if(merged, [](const Operand& term) { return term.factor == 0; });
  if (merged.empty()) return number;
  std::ranges::sort(merged, {}, index_of);
  if (number != 0 || merged.size() > 1 || merged[0].factor != 1) {
    return intern(Kind::kSum, number, std::move(merged));
  }
  Extent lone = merged[0].formula->value;
  lone.formula_ = merged[0].formula;
  return lone;
}

// A sum gives up the divisor that its terms share, and the sign of the first.
Formulas::Factors Formulas::factors_of(Extent extent) {
  Operand whole = operand_of(extent);
  Factors found{whole.factor};
  if (!is_moderate(whole.factor)) throw Overflow{};
  if (whole.formula != nullptr && whole.formula->kind == Kind::kSum) {
    Operands terms = whole.formula->operands;
    int64_t divisor = whole.formula->number;
    for (const Operand& term : terms) divisor = std::gcd(divisor, term.factor);
    found.factor = terms[0].factor < 0 ? -divisor : divisor;
    for (Operand& term : terms) term.factor /= found.factor;
    whole = operand_of(sum(whole.formula->number / found.factor, terms));
    if (__builtin_mul_overflow(found.factor, whole.factor, &found.factor)) throw Overflow{};
  }
  if (whole.formula == nullptr) return found;
  for (const Operand& part :
       whole.formula->kind == Kind::kProduct ? whole.formula->operands : Operands{whole}) {
    if (!part.formula->is_guarded) {
      found.formulas.push_back(part);
    } else if (__builtin_mul_overflow(found.factor, part.formula->value, &found.factor)) {
      throw Overflow{};
    }
  }
  if (!is_moderate(found.factor)) throw Overflow{};
  return found;
}

Extent Formulas::product(Factors factors) {
  if (factors.formulas.empty() || factors.factor == 0) return factors.factor;
  std::ranges::sort(factors.formulas, {}, index_of);
  Formula* whole = factors.formulas[0].formula;
  if (factors.formulas.size() > 1) {
    whole = intern(Kind::kProduct, 0, std::move(factors.formulas)).formula_;
  }
  return sum(0, {{factors.factor, whole}});
}

// The caller has guarded that `b` is not 0, so its factors may be cancelled.
Extent Formulas::quotient(Extent a, Extent b) {
  Factors above = factors_of(a);
  Factors below = factors_of(b);
  if (below.factor == 0) throw Overflow{};
  std::erase_if(below.formulas, [&](const Operand& part) {
    const auto found = std::ranges::find(above.formulas, part.formula, &Operand::formula);
    if (found == above.formulas.end()) return false;
    above.formulas.erase(found);
    return true;
  });
  const int64_t divisor = std::gcd(above.factor, below.factor) * (below.factor < 0 ? -1 : 1);
  above.factor /= divisor;
  below.factor /= divisor;
  const Extent dividend = product(std::move(above));
  const Extent rest = product(std::move(below));
  if (always_equal(rest, 1)) return dividend;
  if (dividend.is_fixed() && rest.is_fixed()) return floor_div(dividend, rest);
  return intern(Kind::kQuotient, 0, {operand_of(dividend), operand_of(rest)});
}

FormulaTable::FormulaTable(const Formulas& formulas) {
  rows_.reserve(formulas.all().size());
  for (const Formula& formula : formulas.all()) {
    rows_.push_back({formula.kind, formula.is_guarded,
                     static_cast<uint32_t>(formula.operands.size()), formula.number,
                     formula.value});
    for (const auto& [factor, operand] : formula.operands) {
      operands_.push_back({factor, operand != nullptr ? operand->index + 1 : 0});
    }
  }
}

bool FormulaTable::evaluate(FunctionRef<int64_t(size_t)> dimension,
                            std::vector<int64_t>& values) const {
  values.resize(rows_.size());
  const auto value_of = [&](size_t formula) { return values[formula - 1]; };
  std::span<const Operand> rest = operands_;
  for (size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    int64_t& value = values[index];
    if (!compute(row.kind, row.number, rest.first(row.operand_count), value_of, value))
      return false;
    if (row.kind == Formula::Kind::kDimension) value = dimension(static_cast<size_t>(row.number));
    if (row.is_guarded && value != row.traced_value) return false;
    rest = rest.subspan(row.operand_count);
  }
  return true;
}

}  // namespace weft
