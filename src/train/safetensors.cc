// The header is read as a stream of events and no tree is built, so whatever the format does not
// allow, deep nesting included, fails at its first token.
#include "src/train/safetensors.h"

#include <algorithm>
#include <iterator>

#include "src/core/error.h"

#define JSON_NO_IO
#define JSON_ASSERT(condition) static_cast<void>(0)
#define JSON_HAS_FILESYSTEM 0
#define JSON_HAS_EXPERIMENTAL_FILESYSTEM 0
#include <nlohmann/json.hpp>

namespace weft::safetensors {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";
// In the order of DType.
constexpr std::string_view kDTypeCodes[] = {"F32", "F64", "F16", "BF16", "I8",  "U8",  "I16",
                                            "U16", "I32", "U32", "I64",  "U64", "BOOL"};

template <class... Args>
[[noreturn]] void damaged(const Args&... args) {
  fail(Code::kInvalidModel, "its header is damaged: ", args...);
}

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    invalid("the name ", Quoted{text}, " is not UTF-8");
  }
}

// nlohmann's SAX interface. Depth 1 is the header, 2 a tensor or the metadata, and 3 a list.
class HeaderReader {
 public:
  Header take() { return std::move(header_); }

  bool start_object(size_t /*size*/) {
    if (++depth_ > 2) unexpected("an object");
    fields_ = {};
    return true;
  }
  bool end_object() {
    if (depth_-- == 2 && !in_metadata()) add_entry();
    return true;
  }
  bool start_array(size_t /*size*/) {
    const bool is_list = field_ == "shape" || field_ == "data_offsets";
    if (++depth_ != 3 || in_metadata() || !is_list || list()) unexpected("a list");
    list().emplace();
    return true;
  }
  bool end_array() {
    --depth_;
    return true;
  }
  bool key(std::string& text) {
    (depth_ == 1 ? name_ : field_) = std::move(text);
    return true;
  }
  bool string(std::string& text) {
    if (depth_ != 2) unexpected("text");
    if (in_metadata()) {
      if (!header_.metadata.emplace(field_, text).second) damaged(Quoted{field_}, " is repeated");
      return true;
    }
    if (field_ != "dtype" || fields_.dtype) unexpected("text");
    const auto* code = std::ranges::find(kDTypeCodes, text);
    if (code == std::end(kDTypeCodes)) {
      fail(Code::kUnsupported, Quoted{name_}, " has the unknown dtype ", Quoted{text});
    }
    fields_.dtype = static_cast<DType>(code - kDTypeCodes + 1);
    return true;
  }
  bool number_unsigned(uint64_t value) {
    if (depth_ != 3 || value > INT64_MAX) unexpected("a number");
    list()->push_back(static_cast<int64_t>(value));
    return true;
  }
  bool number_integer(int64_t /*value*/) { unexpected("a negative number"); }
  bool number_float(double /*value*/, const std::string& /*text*/) { unexpected("a fraction"); }
  bool boolean(bool /*value*/) { unexpected("a truth value"); }
  bool null() { unexpected("null"); }
  bool binary(Json::binary_t& /*bytes*/) { unexpected("binary data"); }
  static bool parse_error(size_t position, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    damaged("it stops being JSON at byte ", position);
  }

 private:
  struct Fields {
    std::optional<DType> dtype;
    std::optional<Dims> shape;
    std::optional<Dims> offsets;
  };

  bool in_metadata() const { return name_ == kMetadataKey; }
  std::optional<Dims>& list() { return field_ == "shape" ? fields_.shape : fields_.offsets; }

  [[noreturn]] void unexpected(const char* what) const {
    damaged(what, " is out of place", name_.empty() ? "" : cat(" in ", Quoted{name_}));
  }

  void add_entry() {
    if (!fields_.dtype || !fields_.shape || !fields_.offsets || fields_.offsets->size() != 2) {
      damaged(Quoted{name_}, " lacks its dtype, its shape or its two offsets");
    }
    const Dims& offsets = *fields_.offsets;
    const Entry entry{TensorDesc::row_major(*fields_.dtype, *fields_.shape), offsets[0]};
    if (offsets[1] - offsets[0] != entry.desc.bytes()) {
      damaged(Quoted{name_}, " is ", entry.desc, ", which does not fit the offsets ", offsets);
    }
    if (!header_.entries.emplace(name_, entry).second) damaged(Quoted{name_}, " is repeated");
  }

  Header header_;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  Fields fields_;
};

void check_coverage(const Header& header, int64_t data_bytes) {
  std::multimap<int64_t, int64_t> sizes;  // by offset
  for (const auto& [name, entry] : header.entries) {
    if (entry.desc.bytes() > 0) sizes.emplace(entry.offset_bytes, entry.desc.bytes());
  }
  int64_t end = 0;
  for (const auto& [offset, bytes] : sizes) {
    if (offset != end) damaged("its tensors overlap or leave a gap at offset ", end);
    end += bytes;
  }
  if (end == data_bytes) return;
  fail(Code::kInvalidModel, end > data_bytes ? "it is truncated" : "it is damaged",
       ": its tensors take ", end, " bytes, but it holds ", data_bytes);
}

}  // namespace

std::string_view dtype_code(DType dtype) { return kDTypeCodes[static_cast<size_t>(dtype) - 1]; }

std::string format_header(const Header& header) {
  std::string json = cat("{\"", kMetadataKey, "\":{");
  for (const auto& [key, value] : header.metadata) {
    json += cat(json.back() == '{' ? "" : ",", json_string(key), ":", json_string(value));
  }
  json += "}";
  for (const auto& [name, entry] : header.entries) {
    if (name == kMetadataKey) invalid("safetensors reserves the name ", Quoted{name});
    const Dims offsets = {entry.offset_bytes, entry.offset_bytes + entry.desc.bytes()};
    json += cat(",", json_string(name), R"(:{"dtype":")", dtype_code(entry.desc.dtype),
                R"(","shape":)", entry.desc.dims, R"(,"data_offsets":)", offsets, "}");
  }
  json += "}";
  const int64_t bytes = round_up(std::ssize(json), 8);
  if (bytes > kMaxHeaderBytes) {
    fail(Code::kLimit, "the header takes ", bytes, " bytes, above the limit of ", kMaxHeaderBytes);
  }
  json.resize(static_cast<size_t>(bytes), ' ');
  return json;
}

Header parse_header(std::string_view json, int64_t data_bytes) {
  // The parser would take a NUL for the end, and ignore the rest.
  if (json.find('\0') != std::string_view::npos) damaged("it holds a zero byte");
  HeaderReader reader;
  Json::sax_parse(json.begin(), json.end(), &reader);
  Header header = reader.take();
  check_coverage(header, data_bytes);
  return header;
}

}  // namespace weft::safetensors
