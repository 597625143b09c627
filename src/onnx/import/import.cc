#include "src/onnx/import/import.h"

#include "src/core/error.h"
#include "src/core/parts.h"
#include "src/onnx/import/graph_importer.h"
#include "src/onnx/import/labels.h"
#include "src/onnx/import/last_logits.h"
#include "src/onnx/import/survey.h"

namespace weft::onnx {
namespace {

// `name` starts every message.
Program import_source(const SourcePtr& source, const std::string& name, ExternalFiles files,
                      const ImportOptions& options) {
  Program program;
  try {
    ModelProto model = read_model(*source);
    auto [narrowest_type, needs] = survey_of(model);
    if (builds("labels")) move_labels_to_metadata(model, *source, options.output_names);
    std::erase_if(model.metadata,
                  [](const auto& entry) { return entry.first == kNarrowestTypeKey; });
    if (narrowest_type != nullptr) model.metadata.emplace_back(kNarrowestTypeKey, narrowest_type);
    TensorStore tensors(source, std::move(files), options.allocator);
    program = import_graph(model, tensors, options);
    program.needs = std::move(needs);
    source->check_unchanged();
  } catch (const Error& error) {
    fail(error.code(), "cannot load ", name, ": ", error.what());
  }
  if (!options.last_logits_only) return program;
  require_part("attention");
  return with_last_logits(std::move(program));
}

Program import_unnamed(const SourcePtr& source, const ImportOptions& options) {
  const std::optional<std::string>& folder = options.external_data_folder;
  return import_source(source, "the model",
                       folder ? ExternalFiles::inside(*folder) : ExternalFiles(), options);
}

}  // namespace

Program import_file(const std::string& path, const ImportOptions& options) {
  const auto source = std::make_shared<Source>(path);
  return import_source(source, cat(Quoted{path}), ExternalFiles::beside(path), options);
}

Program import_memory(std::span<const std::byte> data, const ImportOptions& options) {
  return import_unnamed(std::make_shared<Source>(data), options);
}

Program import_borrowed(const BufferPtr& data, const ImportOptions& options) {
  return import_unnamed(std::make_shared<Source>(data), options);
}

NamedTensor parse_tensor(std::span<const std::byte> data, Allocator& allocator) {
  const Source source(data);
  try {
    if (data.empty()) fail(Code::kInvalidModel, "it is empty");
    ReadWindow window(source);
    const TensorProto proto = read_tensor_header(Message(window, ByteRange{0, source.bytes()}));
    return {proto.name, read_tensor(proto, source, allocator)};
  } catch (const Error& error) {
    // Stray bytes may read as a feature that weft lacks.
    const bool is_misread =
        error.code() == Code::kInvalidModel || error.code() == Code::kUnsupported;
    if (const auto kind = is_misread ? source.kind() : std::nullopt) {
      fail(Code::kInvalidModel, "not an ONNX tensor, but ", kind->text);
    }
    fail(error.code(), "cannot read the ONNX tensor: ", error.what());
  }
}

}  // namespace weft::onnx
