// Checkpoints and saved models.
#include <weft/train.h>

#include "capi/guard.h"
#include "src/onnx/export/export.h"
#include "src/train/checkpoint.h"

using namespace weft;
using namespace weft::capi;

weft_error* weft_variables_save(const weft_variables* variables, const char* path) {
  return guard([&] {
    const char* op = "variables_save";
    train::save_checkpoint(*require(op, "variables", variables).set, &require(op, "path", path));
  });
}

weft_error* weft_variables_load(weft_variables* variables, const char* path) {
  return guard([&] {
    const char* op = "variables_load";
    train::load_checkpoint(*require(op, "variables", variables).set, &require(op, "path", path));
  });
}

weft_error* weft_model_save(const weft_model* model, const char* path) {
  return guard([&] {
    const char* op = "model_save";
    onnx::export_file(*require(op, "model", model).model, &require(op, "path", path));
  });
}
