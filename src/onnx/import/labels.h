// A classifier's outputs may be strings, or maps from labels, which no tensor of weft can hold.
#pragma once

#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {

// Makes a final ZipMap give its input, and a final string label give the label's index. The labels
// go into the metadata, as docs/onnx.md describes.
void move_labels_to_metadata(ModelProto& model, const Source& source,
                             std::span<const std::string> chosen_outputs);

// The only attribute that a final ZipMap then has.
inline constexpr const char* kLabelCount = "label count";

}  // namespace weft::onnx
