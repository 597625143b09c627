#include "src/ir/constant.h"

#include <algorithm>
#include <atomic>

#include "src/os/secret_hash.h"

namespace weft {
namespace {

// Smaller tensors are keyed by their contents, since each replay makes them anew.
constexpr int64_t kMaxHashedBytes = int64_t{64} << 10;

Hash key_of_type(const TensorDesc& desc) {
  return secret_hash().add(static_cast<uint64_t>(desc.dtype)).add(desc.dims);
}

Hash unique_key() {
  static std::atomic<uint64_t> next = 0;
  return secret_hash().add("unique").add(next.fetch_add(1, std::memory_order_relaxed));
}

}  // namespace

ConstantPtr make_constant(Tensor host) {
  const TensorDesc desc = host.desc.dense();
  Hash key = key_of_type(desc);
  if (desc.bytes() <= kMaxHashedBytes && host.desc.is_dense()) {
    key.add(host.desc.order()).add_bytes(host.data(), static_cast<size_t>(desc.bytes()));
  } else {
    key = unique_key();
  }
  return std::make_shared<Constant>(Constant{desc, key, 0, std::move(host)});
}

ConstantPtr make_constant(const TensorDesc& desc, Constant::Loader loader) {
  return std::make_shared<Constant>(Constant{desc, unique_key(), 0, std::move(loader)});
}

ConstantPtr make_constant(const TensorDesc& desc, Constant::Expression expression) {
  Hash key = key_of_type(desc).add(hash_of(expression.op));
  int depth = 0;
  for (const ConstantPtr& input : expression.inputs) {
    key.add(input->key);
    depth = std::max(depth, input->depth);
  }
  return std::make_shared<Constant>(Constant{desc, key, depth + 1, std::move(expression)});
}

}  // namespace weft
