#include "src/shape/extent.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/shape/formula.h"

namespace weft {
namespace {

Extent applied(Formula::Kind kind, Extent a, Extent b, Extent c = 0) {
  const std::optional<Extent> result = Formulas::apply(kind, a, b, c);
  if (!result) fail(Code::kLimit, "arithmetic on the sizes ", a, " and ", b, " overflows 64 bits");
  return *result;
}

}  // namespace

template class AxisList<Extent>;

int64_t Extent::guarded_value() const {
  formula_->is_guarded = formula_->canonical().is_guarded = true;
  return value_;
}

bool Extent::is_guarded() const { return formula_->canonical().is_guarded; }

bool Extent::guarded_equal(Extent a, Extent b) {
  // Guarding the extent itself says the same, and makes it a number from now on.
  if (a.value_ == b.value_ && (a.is_fixed() || b.is_fixed())) return int64_t{a} == int64_t{b};
  if (int64_t{is_equal(a, b)} == 0) return false;
  Formula* first = Formulas::formula_of(a);
  Formula* second = Formulas::formula_of(b);
  if (first != nullptr && second != nullptr && first != second) {
    if (first->index > second->index) std::swap(first, second);
    second->earlier_equal = first;
  }
  return true;
}

bool Extent::guarded_less(Extent a, Extent b) { return int64_t{is_less(a, b)} != 0; }

Extent Extent::add(Extent a, Extent b) {
  int64_t sum = 0;
  const bool are_plain = a.formula_ == nullptr && b.formula_ == nullptr;
  if (are_plain && !__builtin_add_overflow(a.value_, b.value_, &sum)) return sum;
  return applied(Formula::Kind::kSum, a, b);
}

Extent Extent::subtract(Extent a, Extent b) {
  int64_t difference = 0;
  const bool are_plain = a.formula_ == nullptr && b.formula_ == nullptr;
  if (are_plain && !__builtin_sub_overflow(a.value_, b.value_, &difference)) return difference;
  return add(a, multiply(b, -1));
}

Extent Extent::multiply(Extent a, Extent b) {
  int64_t product = 0;
  const bool are_plain = a.formula_ == nullptr && b.formula_ == nullptr;
  if (are_plain && !__builtin_mul_overflow(a.value_, b.value_, &product)) return product;
  return applied(Formula::Kind::kProduct, a, b);
}

Extent Extent::divide(Extent a, Extent b) {
  if (a.is_fixed() && b.is_fixed() && b.value_ != 0 && b.value_ != -1) return a.value_ / b.value_;
  return (a < 0) == (b < 0) ? floor_div(a, b) : -floor_div(-a, b);
}

Extent Extent::remainder(Extent a, Extent b) { return a - a / b * b; }

Extent smaller_of(Extent a, Extent b) { return applied(Formula::Kind::kSmaller, a, b); }
Extent larger_of(Extent a, Extent b) { return applied(Formula::Kind::kLarger, a, b); }
Extent is_equal(Extent a, Extent b) { return applied(Formula::Kind::kEqual, a, b); }
Extent is_less(Extent a, Extent b) { return applied(Formula::Kind::kLess, a, b); }

Extent choose(Extent condition, Extent if_true, Extent if_false) {
  return applied(Formula::Kind::kChoice, condition, if_true, if_false);
}

Extent floor_div(Extent a, Extent b) {
  if (b == 0) fail(Code::kInternal, "the size ", a, " is divided by 0");
  return applied(Formula::Kind::kQuotient, a, b);
}

Extent checked_sum(Extent a, Extent b, const char* what) {
  checked_add(a.for_message(), b.for_message(), what);
  return a + b;
}

Extent checked_product(Extent a, Extent b, const char* what) {
  checked_mul(a.for_message(), b.for_message(), what);
  return a * b;
}

bool operator==(const Shape& a, const Shape& b) {
  if (a.size() != b.size()) return false;
  int differing = -1;
  for (int axis = 0; axis < a.size(); ++axis) {
    if (a[axis].for_message() == b[axis].for_message()) continue;
    if (always_equal(is_equal(a[axis], b[axis]), 0)) return false;
    if (differing < 0) differing = axis;
  }
  if (differing >= 0) return a[differing] == b[differing];
  return std::equal(a.begin(), a.end(), b.begin(), Extent::equal);
}

bool always_equal(Extent a, Extent b) {
  return a.for_message() == b.for_message() && Formulas::formula_of(a) == Formulas::formula_of(b);
}

bool always_equal(const Shape& a, const Shape& b) {
  const auto same = [](Extent x, Extent y) { return always_equal(x, y); };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

bool is_fixed(std::span<const Extent> extents) {
  return std::ranges::all_of(extents, &Extent::is_fixed);
}

void check_shape(const Shape& shape, const char* what) {
  for (const Extent extent : shape) {
    if (extent < 0) invalid(what, ": shape ", shape, " has a negative extent");
  }
  TensorDesc::row_major(DType::kU8, shape.for_message(), what);
}

void add_to_hash(Hash& hash, Extent extent) {
  const Formula* formula = Formulas::formula_of(extent);
  hash.add(static_cast<uint64_t>(extent.for_message()));
  hash.add(formula != nullptr ? formula->index + 1 : 0);
}

}  // namespace weft
