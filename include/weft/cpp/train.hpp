// The C++ wrapper's variables. Layers, losses and optimisers are calls on a scope, like any op.
#ifndef WEFT_CPP_TRAIN_HPP_
#define WEFT_CPP_TRAIN_HPP_

#include "../train.h"
#include "model.hpp"

namespace weft {
inline namespace v1 {

inline weft_batch_norm_options batch_norm_options() {
  return detail::defaults(weft_batch_norm_options_init);
}
inline weft_optimizer_options optimizer_options() {
  return detail::defaults(weft_optimizer_options_init);
}

class Variables
    : public Handle<Variables, weft_variables, weft_variables_retain, weft_variables_release> {
 public:
  Variables() = default;
  Variables(const Context& context, uint64_t seed) {
    check(weft_variables_create(context, seed, put()));
  }

  void add(const std::string& name, const Tensor& initial, bool trainable = true) {
    check(weft_variables_add(get(), name.c_str(), initial, trainable ? 1 : 0));
  }
  void add_weights(const Model& model, const std::string& pattern = "*") {
    check(weft_variables_add_weights(get(), model, pattern.c_str()));
  }
  void set_trainable(const std::string& pattern, bool trainable) {
    check(weft_variables_set_trainable(get(), pattern.c_str(), trainable ? 1 : 0));
  }

  Tensor value(const std::string& name) const {
    Tensor tensor;
    check(weft_variables_get(get(), name.c_str(), tensor.put()));
    return tensor;
  }
  void set(const std::string& name, const Tensor& tensor) {
    check(weft_variables_set(get(), name.c_str(), tensor));
  }

  size_t size() const { return weft_variables_count(get()); }
  weft_variable_info info(size_t index) const {
    return detail::query<weft_variable_info>(weft_variables_get_info, get(), index);
  }

  void save(const std::string& path) const { check(weft_variables_save(get(), path.c_str())); }
  void load(const std::string& path) { check(weft_variables_load(get(), path.c_str())); }
};

inline void save(const Model& model, const std::string& path) {
  check(weft_model_save(model, path.c_str()));
}

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_TRAIN_HPP_
