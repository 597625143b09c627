// How a C function applies an op in a scope: now if its operands hold data, recorded if not.
#pragma once

#include <functional>
#include <initializer_list>

#include "capi/guard.h"
#include "src/ops/resize.h"

namespace weft::capi {

// Applies an op to its operands, in the order given to `apply`. A recording keeps it, so it must
// hold copies of its attributes.
using OpFn = std::function<Value(Builder& b, Operands operands)>;

struct Argument {
  const char* name;
  const weft_tensor* tensor;
  bool is_optional = false;  // NULL is then an absent value
};

// Runs `body` unless the scope is NULL or has failed, and leaves its exception in the scope. A
// build that can make no scope drops the body.
weft_tensor* result_in_scope(weft_scope* scope, FunctionRef<weft_tensor*()> body);
[[gnu::always_inline]] inline weft_tensor* in_scope(weft_scope* scope,
                                                    FunctionRef<weft_tensor*()> body) {
  return builds("scopes") ? result_in_scope(scope, body) : nullptr;
}
// The same for a call without a result: 1 if the scope has no error afterwards.
int succeeds_in_scope(weft_scope* scope, FunctionRef<void()> body);

weft_tensor* apply(weft_scope& scope, const char* op, std::span<const Argument> arguments,
                   const OpFn& function);
inline weft_tensor* apply(weft_scope& scope, const char* op,
                          std::initializer_list<Argument> arguments, const OpFn& function) {
  return apply(scope, op, std::span(arguments.begin(), arguments.size()), function);
}

// The steps of `apply`, for calls with other needs.

// Checks that the arguments may be used in this scope, and tells whether any is symbolic.
bool check_arguments(const weft_scope& scope, const char* op, std::span<const Argument> arguments);
// An argument's slot in the scope's recording; data is added as a constant.
Slot slot_of(weft_scope& scope, const weft_tensor* tensor);
Recording& recording_of(weft_scope& scope);
weft_tensor* add_result(weft_scope& scope, Tensor data);
weft_tensor* add_symbolic_result(weft_scope& scope, Slot slot);

// Options that tensor ops and batch ops share.
PadMode to_pad_mode(const char* op, weft_pad_mode mode);
ops::ResizeOptions to_resize_options(const char* op, const weft_resize_options* options);

}  // namespace weft::capi
