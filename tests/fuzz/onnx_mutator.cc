#include "tests/fuzz/onnx_mutator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <protozero/pbf_reader.hpp>

#include "tests/fuzz/target.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_fuzz {
namespace {

using protozero::pbf_wire_type;

// The messages of onnx.proto that weft reads. kLeaf is anything else.
enum class Kind : uint8_t {
  kLeaf,
  kModel,
  kGraph,
  kFunction,
  kNode,
  kAttribute,
  kTensor,
  kValueInfo,
  kType,
  kTensorType,
  kShape,
  kPair,  // an opset, a dimension, or a key with its value
};

// A message and the number of one of its fields.
using Place = std::pair<Kind, uint32_t>;

constexpr Place kModelGraph{Kind::kModel, 7};
constexpr Place kGraphNode{Kind::kGraph, 1};
constexpr Place kGraphInput{Kind::kGraph, 11};
constexpr Place kGraphOutput{Kind::kGraph, 12};
constexpr Place kPortName{Kind::kValueInfo, 1};
constexpr Place kTensorDims{Kind::kTensor, 1};
constexpr Place kTensorType{Kind::kTensor, 2};
constexpr Place kTensorData{Kind::kTensor, 9};

Kind kind_at(Place place) {
  using enum Kind;
  static const std::map<Place, Kind> kChildren = {{kModelGraph, kGraph},
                                                  {{kModel, 8}, kPair},
                                                  {{kModel, 25}, kFunction},
                                                  {kGraphNode, kNode},
                                                  {{kGraph, 5}, kTensor},
                                                  {kGraphInput, kValueInfo},
                                                  {kGraphOutput, kValueInfo},
                                                  {{kFunction, 7}, kNode},
                                                  {{kFunction, 9}, kPair},
                                                  {{kFunction, 11}, kAttribute},
                                                  {{kNode, 5}, kAttribute},
                                                  {{kAttribute, 5}, kTensor},
                                                  {{kAttribute, 6}, kGraph},
                                                  {{kTensor, 13}, kPair},
                                                  {{kValueInfo, 2}, kType},
                                                  {{kType, 1}, Kind::kTensorType},
                                                  {{Kind::kTensorType, 2}, kShape},
                                                  {{kShape, 1}, kPair}};
  const auto found = kChildren.find(place);
  return found == kChildren.end() ? kLeaf : found->second;
}

bool names_a_value(Place place) {
  return place == Place{Kind::kNode, 1} || place == Place{Kind::kNode, 2} || place == kPortName ||
         place == Place{Kind::kTensor, 8};
}

struct Field {
  Place place;
  pbf_wire_type wire_type = pbf_wire_type::length_delimited;
  Kind kind = Kind::kLeaf;
  uint64_t number = 0;
  std::string text;
  std::vector<Field> children;

  Field* find(Place wanted) {
    const auto found = std::ranges::find(children, wanted, &Field::place);
    return found == children.end() ? nullptr : &*found;
  }
};

std::vector<Field> parse_fields(Kind kind, protozero::pbf_reader reader) {
  std::vector<Field> fields;
  while (reader.next()) {
    Field& field = fields.emplace_back(Field{{kind, reader.tag()}, reader.wire_type()});
    if (field.wire_type == pbf_wire_type::varint) {
      field.number = reader.get_uint64();
    } else if (field.wire_type == pbf_wire_type::fixed32) {
      field.number = reader.get_fixed32();
    } else if (field.wire_type == pbf_wire_type::fixed64) {
      field.number = reader.get_fixed64();
    } else if (field.kind = kind_at(field.place); field.kind == Kind::kLeaf) {
      field.text = reader.get_string();
    } else {
      field.children = parse_fields(field.kind, reader.get_message());
    }
  }
  return fields;
}

std::string serialize(const Field& message) {
  std::string bytes;
  for (const Field& field : message.children) {
    bytes += weft_test::varint(field.place.second << 3 | static_cast<uint32_t>(field.wire_type));
    if (field.wire_type == pbf_wire_type::varint) {
      bytes += weft_test::varint(field.number);
    } else if (field.wire_type == pbf_wire_type::length_delimited) {
      const std::string value = field.kind == Kind::kLeaf ? field.text : serialize(field);
      bytes.append(weft_test::varint(value.size())).append(value);
    } else {
      bytes.append(reinterpret_cast<const char*>(&field.number),
                   field.wire_type == pbf_wire_type::fixed32 ? 4 : 8);
    }
  }
  return bytes;
}

struct Site {
  Field* parent;
  Field* field;
};

void list_sites(Field& message, std::vector<Site>& sites) {
  for (Field& field : message.children) {
    sites.push_back({&message, &field});
    list_sites(field, sites);
  }
}

std::vector<Site> sites_in(Field& message) {
  std::vector<Site> sites;
  list_sites(message, sites);
  return sites;
}

size_t element_bytes(Field& tensor) {
  constexpr size_t kByType[] = {1, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8, 1, 1, 2};
  const Field* type = tensor.find(kTensorType);
  return type != nullptr && type->number < std::size(kByType) ? kByType[type->number] : 1;
}

// Repeats or cuts a tensor's values to suit its shape and type.
void fit_data(Field& tensor) {
  constexpr uint64_t kMaxBytes = 2048;
  Field* data = tensor.find(kTensorData);
  if (data == nullptr) return;
  uint64_t bytes = element_bytes(tensor);
  for (const Field& field : tensor.children) {
    if (field.place != kTensorDims) continue;
    bytes = std::min(bytes * std::min(field.number, kMaxBytes + 1), kMaxBytes + 1);
  }
  if (bytes > kMaxBytes) return;
  while (!data->text.empty() && data->text.size() < bytes) data->text += data->text;
  data->text.resize(static_cast<size_t>(bytes));
}

class TreeMutator {
 public:
  explicit TreeMutator(unsigned seed) : random_(seed) {}

  void mutate(Field& root) {
    const std::vector<Site> sites = sites_in(root);
    if (sites.empty()) return;
    Field* graph = root.find(kModelGraph);
    if (graph != nullptr && one_in(8)) return graft(*graph);
    remember(*any_of(sites).field);
    // Numbers and values decide the most, so those get a second and third chance.
    Site site = any_of(sites);
    for (int left = one_in(3) ? 0 : 8; left > 0 && !is_numeric(*site.field); --left) {
      site = any_of(sites);
    }
    if (site.field->kind == Kind::kLeaf && !one_in(4)) {
      change_leaf(site, sites);
    } else {
      change_list(site);
    }
    if (site.parent->kind == Kind::kTensor && !one_in(16)) fit_data(*site.parent);
  }

 private:
  static bool is_numeric(const Field& field) {
    return field.wire_type != pbf_wire_type::length_delimited || field.place == kTensorData;
  }

  bool one_in(uint64_t count) { return random_.next() % count == 0; }

  template <class List>
  const List::value_type& any_of(const List& list) {
    return list[random_.next() % list.size()];
  }

  // Earlier fields, by the message that held them.
  static std::map<Place, std::vector<Field>>& memory() {
    static std::map<Place, std::vector<Field>> fields;
    return fields;
  }

  void remember(const Field& field) {
    constexpr size_t kMaxKept = 300;
    std::vector<Field>& kept = memory()[field.place];
    if (kept.size() < kMaxKept) return kept.push_back(field);
    kept[random_.next() % kept.size()] = field;
  }

  const Field& recall(const Field& like) {
    remember(like);
    return any_of(memory()[like.place]);
  }

  uint64_t integer(uint64_t old) {
    switch (random_.integer(0, 7)) {
      case 0: return old + random_.integer(-2, 2);
      case 1: return random_.integer(0, 33);
      case 2: return (uint64_t{1} << random_.integer(0, 63)) - random_.integer(0, 1);
      case 3: return random_.pick<int64_t>({INT64_MAX, INT64_MIN, INT32_MAX, INT32_MIN, -65536});
      default: return random_.integer(-2, 4);
    }
  }

  double real() {
    using weft_test::kInf;
    return random_.pick<double>({0, -1, 1, 0.5, 0.3, 2.5, 300, 1e-30, 1e-5, 1e9, 1e19, 3e38, -3e38,
                                 kInf, -kInf, weft_test::kNan});
  }

  uint64_t float_bits() { return std::bit_cast<uint32_t>(static_cast<float>(real())); }

  void change_element(Field& tensor, std::string& data) {
    const size_t size = element_bytes(tensor);
    if (data.size() < size) return;
    char* element = &data[random_.next() % (data.size() / size) * size];
    uint64_t bits = 0;
    std::memcpy(&bits, element, size);
    const Field* type = tensor.find(kTensorType);
    const uint64_t code = type != nullptr ? type->number : 0;
    bits = code == 1 ? float_bits() : code == 11 ? std::bit_cast<uint64_t>(real()) : integer(bits);
    std::memcpy(element, &bits, size);
  }

  void change_leaf(const Site& site, const std::vector<Site>& sites) {
    Field& field = *site.field;
    if (field.wire_type == pbf_wire_type::fixed32) {
      field.number = float_bits();
    } else if (field.wire_type != pbf_wire_type::length_delimited) {
      field.number = integer(field.number);
    } else if (field.place == kTensorData) {
      change_element(*site.parent, field.text);
    } else if (names_a_value(field.place)) {
      std::vector<std::string> names = {""};
      for (const Site& other : sites) {
        if (names_a_value(other.field->place)) names.push_back(other.field->text);
      }
      field.text = any_of(names);
    } else {
      field.text = one_in(4) ? mutate_bytes(field.text, random_.next()) : recall(field).text;
    }
  }

  void change_list(const Site& site) {
    std::vector<Field>& list = site.parent->children;
    const auto position = list.begin() + (site.field - list.data());
    switch (random_.integer(0, 4)) {
      case 0: list.erase(position); break;
      case 1: list.insert(position, Field(*position)); break;
      case 2: *position = Field(recall(*position)); break;
      default: add_child(site.field->kind == Kind::kLeaf ? *site.parent : *site.field); break;
    }
  }

  void add_child(Field& message) {
    std::vector<const Field*> choices;
    for (const auto& [place, kept] : memory()) {
      if (place.first == message.kind) choices.push_back(&any_of(kept));
    }
    if (!choices.empty()) message.children.push_back(*any_of(choices));
  }

  // Appends an earlier graph, which then reads this one's first output as one of its own values.
  void graft(Field& graph) {
    Field tail = recall(graph);
    Field* output = graph.find(kGraphOutput);
    Field* input = tail.find(one_in(4) ? Place{Kind::kGraph, 5} : kGraphInput);
    if (output == nullptr || input == nullptr) return;
    const auto name_of = [](const Field& message) {
      const auto name = std::ranges::find_if(message.children, names_a_value, &Field::place);
      return name == message.children.end() ? std::string() : name->text;
    };
    const std::string joint = name_of(*input);
    const std::string suffix = std::to_string(random_.integer(0, 99));
    tail.children.erase(tail.children.begin() + (input - tail.children.data()));
    for (const Site& site : sites_in(tail)) {
      std::string& name = site.field->text;
      if (!names_a_value(site.field->place) || name.empty()) continue;
      name = name == joint ? name_of(*output) : name + suffix;
    }
    graph.children.erase(graph.children.begin() + (output - graph.children.data()));
    graph.children.insert(graph.children.end(), tail.children.begin(), tail.children.end());
  }

  weft_test::Random random_;
};

std::string mutate_message(Kind kind, std::string_view bytes, unsigned seed) {
  Field root{.kind = kind};
  try {
    root.children = parse_fields(kind, {bytes.data(), bytes.size()});
  } catch (const protozero::exception&) {
    return mutate_bytes(bytes, seed);
  }
  TreeMutator mutator(seed);
  for (unsigned left = seed % 3 == 0 ? 2 : 1; left > 0; --left) mutator.mutate(root);
  return serialize(root);
}

}  // namespace

std::string mutate_onnx_model(std::string_view bytes, unsigned seed) {
  return mutate_message(Kind::kModel, bytes, seed);
}

std::string mutate_onnx_tensor(std::string_view bytes, unsigned seed) {
  return mutate_message(Kind::kTensor, bytes, seed);
}

}  // namespace weft_fuzz
