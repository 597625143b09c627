// The formulas of one trace, its guards, and their values for other shapes.
//
// Equal formulas are one object. A sum is a number plus multiples of other formulas, and a product
// is a sorted list of factors, so that what a reshape multiplies, a later one can divide out again.
// A guard is a formula that must keep the value it had in the trace; from then on it counts as that
// number. Likewise two formulas that a guard holds equal count as the earlier one.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "src/core/function_ref.h"
#include "src/shape/extent.h"

namespace weft {

class Formulas;

struct Formula {
  enum class Kind : uint8_t {
    kDimension,  // the one that `number` counts
    kSum,        // `number`, plus each operand times its factor
    kProduct,
    kQuotient,  // rounded down
    kSmaller,
    kLarger,
    kEqual,
    kLess,
    kChoice,  // the second operand if the first is not 0, or else the third
  };
  // factor * formula; a plain number has no formula.
  struct Operand {
    int64_t factor = 1;
    Formula* formula = nullptr;
  };
  // Holds for all shapes. A bound that a double cannot hold exactly is infinite.
  struct Bounds {
    double low = 0;
    double high = 0;
  };

  Kind kind = Kind::kDimension;
  int64_t number = 0;
  std::vector<Operand> operands;

  Formulas* owner = nullptr;
  size_t index = 0;   // after those of its operands
  int64_t value = 0;  // in the trace
  Bounds bounds;
  bool is_guarded = false;
  Formula* earlier_equal = nullptr;  // one that a guard holds it equal to

  Formula& canonical() { return earlier_equal != nullptr ? earlier_equal->canonical() : *this; }
};

// Its extents must not outlive it. Once the trace is over, only the const functions may be used,
// and those from any thread.
class Formulas {
 public:
  Formulas() = default;
  Formulas(const Formulas&) = delete;
  Formulas& operator=(const Formulas&) = delete;

  // The next dimension, which has this extent in the trace.
  Extent add_dimension(int64_t extent);
  // True if the guards leave no dimension free.
  bool admits_one_shape() const;

  // The value of each formula for these dimensions. Nothing if a guard fails or a value overflows.
  std::optional<std::vector<int64_t>> evaluate(std::span<const int64_t> dimensions) const;
  std::vector<int64_t> traced_values() const;
  // An extent's value among those.
  static int64_t value_of(Extent extent, std::span<const int64_t> values) {
    return extent.formula_ != nullptr ? values[extent.formula_->index] : extent.value_;
  }

  // Each comes after its operands.
  const std::deque<Formula>& all() const { return formulas_; }
  // For one who has shown that the trace holds on both sides of every guard.
  void drop_guards();

  // ---- For extent.cc ----

  // Null for a fixed extent.
  static Formula* formula_of(Extent extent) {
    return extent.is_fixed() ? nullptr : &extent.formula_->canonical();
  }
  // One operation, in its simplest form. Nothing if it overflows.
  static std::optional<Extent> apply(Formula::Kind kind, Extent a, Extent b, Extent c = 0);

 private:
  using Kind = Formula::Kind;
  using Operand = Formula::Operand;
  using Operands = std::vector<Operand>;
  struct Overflow {};  // of a number, or of a formula's length
  // factor * the product of the formulas
  struct Factors {
    int64_t factor = 1;
    Operands formulas;
  };

  static Operand operand_of(Extent extent);
  Extent intern(Kind kind, int64_t number, Operands operands);
  Extent simplest(Kind kind, Extent a, Extent b, Extent c);
  Extent sum(int64_t number, const Operands& terms);
  Factors factors_of(Extent extent);
  Extent product(Factors factors);
  Extent quotient(Extent a, Extent b);
  Formula::Bounds difference(Extent a, Extent b);

  std::deque<Formula> formulas_;
  std::map<Hash, Formula*> interned_;
  std::map<Hash, Extent> applied_;
  int64_t dimension_count_ = 0;
};

// A finished trace's formulas and guards, packed together. A decoder evaluates them for each token,
// when its weights have pushed everything else out of the caches.
class FormulaTable {
 public:
  FormulaTable() = default;
  explicit FormulaTable(const Formulas& formulas);

  // As Formulas::evaluate. It allocates nothing if `values` has the room.
  bool evaluate(FunctionRef<int64_t(size_t)> dimension, std::vector<int64_t>& values) const;

 private:
  struct Row {
    Formula::Kind kind;
    bool is_guarded;
    uint32_t operand_count;
    int64_t number;
    int64_t traced_value;
  };
  struct Operand {
    int64_t factor;
    size_t formula;  // one more than its index; 0 for a plain number
  };

  std::vector<Row> rows_;
  std::vector<Operand> operands_;
};

}  // namespace weft
