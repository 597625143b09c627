// The objects behind the C API's opaque handles.
#pragma once

#include <weft/train.h>
#include <weft/weft.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "capi/roles.h"
#include "src/exec/eager.h"
#include "src/runtime/recording.h"
#include "src/runtime/session.h"

namespace weft::capi {

struct Counted {
  std::atomic<size_t> references = 1;
};

template <class Handle>
Handle* retain(Handle* handle) {
  if (handle != nullptr) handle->references.fetch_add(1, std::memory_order_relaxed);
  return handle;
}

template <class Handle>
void release(Handle* handle) {
  if (handle == nullptr || handle->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  std::default_delete<Handle>()(handle);
}

// Holds one reference. Its `release()` hands that to the caller.
struct Releaser {
  template <class Handle>
  void operator()(Handle* handle) const {
    release(handle);
  }
};
template <class Handle>
using Owned = std::unique_ptr<Handle, Releaser>;

template <class Handle, class... Args>
Owned<Handle> make_handle(Args&&... args) {
  return Owned<Handle>(std::make_unique<Handle>(std::forward<Args>(args)...).release());
}

}  // namespace weft::capi

struct weft_error {
  weft_status code;
  const char* message;
  std::unique_ptr<char[]> storage;
};

struct weft_string : weft::capi::Counted {
  explicit weft_string(std::string value) : text(std::move(value)) {}
  std::string text;
};

struct weft_context : weft::capi::Counted {
  explicit weft_context(weft::ContextPtr value) : context(std::move(value)) {}
  weft::ContextPtr context;
};

struct weft_tensor : weft::capi::Counted {
  weft_tensor(weft::ContextPtr owner, weft::Tensor data, bool writable = false)
      : context(std::move(owner)), value(weft::Value::of(std::move(data))), is_writable(writable) {}

  // The host copy of a device tensor that is mapped.
  struct Mapping {
    weft::Tensor host;
    bool writes_back;
  };

  const weft::Engine& engine() const { return context->engine(); }

  weft::ContextPtr context;
  weft::Value value;  // data, or only a description
  bool is_writable;
  // For a symbolic tensor.
  uint64_t recording_id = 0;
  weft::Slot slot = weft::kNoSlot;
  std::vector<Mapping> mappings;
};

struct weft_scope : weft::capi::Counted {
  explicit weft_scope(weft::ContextPtr owner)
      : context(std::move(owner)), eager(context->engine()) {}
  ~weft_scope() { weft_error_release(error); }

  weft::ContextPtr context;
  weft::EagerBuilder eager;
  std::unique_ptr<weft::Recording> recording;  // made when first needed
  std::vector<weft::capi::Owned<weft_tensor>> results;
  weft_error* error = nullptr;
};

struct weft_model : weft::capi::Counted {
  explicit weft_model(weft::ModelPtr value) : model(std::move(value)), roles(*model) {}
  weft::ModelPtr model;
  weft::capi::Roles roles;
};

struct weft_variables : weft::capi::Counted {
  explicit weft_variables(weft::VariableSetPtr value) : set(std::move(value)) {}
  weft::VariableSetPtr set;
};

struct weft_session : weft::capi::Counted {
  explicit weft_session(const weft_model& owner)
      : model(owner.model),
        output_roles(owner.roles.outputs),
        session(*model),
        device_id(model->context()->engine().device.id()) {
    inputs.reserve(model->inputs().size());
    outputs.reserve(model->outputs().size());
  }

  weft::ModelPtr model;
  std::vector<weft_role> output_roles;
  weft::Session session;
  std::string device_id;
  // The arguments of a run, kept so that it need not allocate.
  std::vector<const weft::Tensor*> inputs;
  std::vector<const weft::Tensor*> outputs;
};
