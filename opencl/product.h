// The host's side of kernels/product.cl: describes a product, picks its tile, packs its weights and
// adds its jobs. Convolutions and matmul differ only in how they fill in a Product.
#pragma once

#include <vector>

#include "opencl/kernels.h"
#include "opencl/stored_matrix.h"

namespace weft::opencl {

struct StridedAxis {
  int64_t count = 1;
  int64_t stride = 0;
};

struct ProductAxis {
  WindowAxis window;
  int64_t extent = 1;
  int64_t out_extent = 1;
  int64_t x_stride = 0;
  int64_t y_stride = 0;
  int64_t w_stride = 0;  // between taps
};

struct GroupAxis {
  int64_t count = 1;
  int64_t x_stride = 0;
  int64_t w_stride = 0;
  bool shares_weights = false;
};

// Strides and offsets count elements; those of w are for the weights before packing.
struct Product {
  DType x_dtype = DType::kF32;
  DType w_dtype = DType::kF32;
  DType y_dtype = DType::kF32;
  ProductAxis vertical;
  ProductAxis horizontal;
  int64_t images = 1;
  int64_t x_image_stride = 0;
  int64_t y_image_stride = 0;
  StridedAxis depth;              // with its stride in w; in x it is 1
  StridedAxis columns;            // likewise; in y it is 1
  std::vector<GroupAxis> groups;  // innermost first
  int64_t y_group_stride = 0;
  int64_t bias_group_stride = 0;
  int64_t w_offset = 0;
  int64_t y_offset = 0;
  bool is_depthwise = false;
  bool has_half_sums = false;        // and the weights that half_product.cc packs
  std::optional<StoredForm> stored;  // of the weights, in place of the tile's panels

  int64_t pixels() const { return images * vertical.out_extent * horizontal.out_extent; }
  int64_t taps() const { return vertical.window.size * horizontal.window.size; }
  int64_t group_count() const;
};

// Where a product's results go. Only the plan's own output has an epilogue.
struct Destination {
  Operand y;
  const Epilogue* epilogue = nullptr;
  bool is_whole_output = false;  // the product writes all of it, so its sum may be split
};

// The tuning's tile for a product of this size.
const Tile& choose_tile(const Plan& plan, const Product& product);

// Adds the job for weights that are packed for this tile.
void add_product(Plan& plan, Product product, const Tile& tile, Operand x, Operand weights,
                 const Destination& destination);

// Packs input 1 and adds the products of input 0 with it, in order; gives the variant's name.
// `describe` is called for each layout of the weights that turns up.
std::string add_products(Plan& plan, const Epilogue& epilogue,
                         FunctionRef<std::vector<Product>(const TensorDesc& w)> describe);

// The same for a matmul by a constant matrix.
std::string add_stored_product(Plan& plan, const Epilogue& epilogue, Product product,
                               const StoredWeights& weights);

// Adds the product in f16, if the device and its size suit that. Gives the variant's name, or "".
std::string add_half_product(Plan& plan, const Epilogue& epilogue,
                             FunctionRef<Product(const TensorDesc& w)> describe);

// Adds the gradient for the weights of `forward`, if the tuning has a tile in local memory for it.
// Gives the variant's name, or "" if it has none.
std::string add_tiled_filter_gradient(Plan& plan, const Product& forward);

// Includes vectors.cl and epilogue.cl, and starts the shape with an Epilogue.
void start_epilogue(Job& job, const Plan& plan, const Epilogue& epilogue, DType y_dtype);
// Appends the bias, the residual and y.
void append_output(Job& job, const Plan& plan, const Epilogue& epilogue, Operand y);

// Adds up `count` partial results, each shaped like the plan's output, into that output.
void add_sum_of_parts(Plan& plan, const Epilogue& epilogue, Operand parts, int64_t count);

// Adds a 3x3 convolution in Winograd's form, if that pays; says whether it did. For the input's
// gradient, `op` is the convolution of dy, whose filter is input 1 turned around.
bool add_winograd(const Conv& op, Plan& plan, bool is_gradient = false);

}  // namespace weft::opencl
