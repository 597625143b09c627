// Takes the place of this folder in a build without ONNX.
#include "src/core/error.h"
#include "src/onnx/export/export.h"
#include "src/onnx/import/import.h"

namespace weft::onnx {
namespace {

[[noreturn]] void absent(const char* op) {
  fail(Code::kUnsupported, op, ": this build has no ONNX support (-Donnx=disabled)");
}

}  // namespace

Program import_file(const std::string& /*path*/, const ImportOptions& /*options*/) {
  absent("model_load");
}

Program import_memory(std::span<const std::byte> /*data*/, const ImportOptions& /*options*/) {
  absent("model_load_memory");
}

Program import_borrowed(const BufferPtr& /*data*/, const ImportOptions& /*options*/) {
  absent("model_load_borrowed");
}

Program import_call(OpCall&& /*call*/, const ImportOptions& /*options*/) { absent("call"); }

NamedTensor parse_tensor(std::span<const std::byte> /*data*/, Allocator& /*allocator*/) {
  absent("tensor_parse_onnx");
}

void export_file(const Model& /*model*/, const std::string& /*path*/) { absent("model_save"); }

}  // namespace weft::onnx
