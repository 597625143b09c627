// A constant matrix on the device, as narrow as its values allow, in one form for products of any
// number of rows and for lookups. kernels/stored.cl reads it.
//
// After a header, which holds the form, come panels of columns. A panel of floats is their rows. A
// panel of codes is a list of blocks, each of them: a row of f32 scales; perhaps one of zeros; and
// rows of words, in which a column's 32 bits hold its next few codes, the low ones first.
#pragma once

#include <optional>

#include "opencl/plan.h"

namespace weft::opencl {

struct StoredForm {
  float zero = 0;  // of all codes, unless it has zeros; the kernels expect this first
  int32_t bits = 32;
  int32_t block = 8;  // channels; for floats, what a work-item sums at a time
  int32_t panel = 0;  // columns
  bool has_zeros = false;
  bool has_whole_zeros = true;  // all are small integers
  bool is_bf16 = false;

  std::string name() const;
  // Includes kernels/stored.cl, which needs vectors.cl.
  void describe(Source& source) const;
};

struct StoredWeights {
  StoredForm form;
  Operand operand;
};

// Shares a panel among a work-group's items, for kernels/stored.cl.
void spread_panel(Source& source, const Tuning& tuning, const StoredForm& form);

// Adds the product of input 0, which is one row, with the matrix.
void add_row_product(Plan& plan, const Epilogue& epilogue, const StoredWeights& weights);
// Has that job make its row of two others.
void give_recipe(Job& job, const RowRecipe& recipe, Operand first, Operand second);

// Of a product's weights or a lookup's table. Nothing unless the input is a large constant matrix;
// a table must also be encoded, or shared with a product.
std::optional<StoredWeights> store_matrix(Plan& plan, size_t input, bool is_table,
                                          bool is_shared = false);

}  // namespace weft::opencl
