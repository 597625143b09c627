// Saving a model as ONNX.
#include <weft/train.h>

#include "capi/guard.h"
#include "src/onnx/export/export.h"

using namespace weft;
using namespace weft::capi;

weft_error* weft_model_save(const weft_model* model, const char* path) {
  return guard([&] {
    require_part("saving");
    const char* op = "model_save";
    onnx::export_file(*require(op, "model", model).model, &require(op, "path", path));
  });
}
