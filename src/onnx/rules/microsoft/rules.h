// The rules of this folder that fused_layers.cc lists as one family.
#pragma once

#include "src/onnx/import/rules.h"

namespace weft::onnx {

ReplayFn group_query_attention_rule(Node& node);
ReplayFn multi_head_attention_rule(Node& node);
ReplayFn projecting_attention_rule(Node& node);
ReplayFn quantized_attention_rule(Node& node);
ReplayFn own_rotary_rule(Node& node);

ReplayFn skip_layer_norm_rule(Node& node);
ReplayFn skip_rms_norm_rule(Node& node);
ReplayFn embed_layer_norm_rule(Node& node);
ReplayFn quantized_embed_layer_norm_rule(Node& node);

ReplayFn dynamic_quantize_matmul_rule(Node& node);
ReplayFn matmul_integer_to_float_rule(Node& node);
ReplayFn dynamic_quantize_lstm_rule(Node& node);

}  // namespace weft::onnx
