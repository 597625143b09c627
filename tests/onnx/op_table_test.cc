// Writes the manual's tables of ops from the library's own, and checks that the pages are current.
#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>

#include "src/onnx/import/rules.h"
#include "src/onnx/proto/element_nodes.h"

namespace weft::onnx {
namespace {

std::string family_table(const RuleFamily& family) {
  std::string text = cat("\n## ", family.title, "\n\n| Op | Opsets | Notes |\n|---|---|---|\n");
  for (const Rule& rule : family.rules) {
    const bool is_foreign = rule.op.find('.') != std::string_view::npos;
    const std::string range = rule.first_opset == kNewestOpset
                                  ? cat(kNewestOpset)
                                  : cat(rule.first_opset, " to ", kNewestOpset);
    text += cat("| `", rule.op, "` | ", is_foreign ? "all" : range, " | ", rule.note, " |\n");
  }
  return text;
}

std::string page() {
  size_t count = 0;
  std::string tables;
  for (const auto make_family : rule_families()) {
    const RuleFamily family = make_family();
    count += family.rules.size();
    tables += family_table(family);
  }
  return cat("<!-- Generated: WEFT_UPDATE_DOCS=1 meson test -C build onnx_table -->\n",
             "# Supported ONNX ops\n\nweft imports these ", count,
             " ops, on every device. An eager op [splits the model](onnx.md#models-that-split).\n",
             tables);
}

// `c_name` is null for an op that has none.
std::string element_row(ElementOp op, const char* c_name, bool has_gradient) {
  static constexpr const char* kDTypes[] = {"any", "numbers", "floats", "integers",
                                            "bool, integers"};
  const auto code = [](const char* text) { return text != nullptr ? cat("`", text, "`") : ""; };
  const ElementOpInfo info = info_of(op);
  std::string attributes;
  for (const auto& [name, value] : attributes_of(op)) {
    if (name != nullptr)
      attributes += cat(attributes.empty() ? "" : ", ", code(name), " = ", value);
  }
  const bool is_differentiated = has_gradient || op == ElementOp::kCast || op == ElementOp::kSelect;
  return cat("| ", code(info.name), " | ", code(c_name), " | ", info.arity, " | ",
             kDTypes[static_cast<size_t>(info.dtypes)], info.gives_bool ? ", giving bool" : "",
             " | ", attributes, " | ", is_differentiated ? "yes" : "", " | ",
             code(node_of(op).type), " |\n");
}

std::string element_page() {
  std::string text =
      "<!-- Generated: WEFT_UPDATE_DOCS=1 meson test -C build onnx_table -->\n"
      "# Elementwise ops\n\n"
      "[Ops](ops.md#elementwise-ops) says what these compute. `weft_unary` or `weft_binary` takes "
      "those with a C constant.\n"
      "Attributes have ONNX's names and defaults. The last column names a node that is just this "
      "op; other\n"
      "[ONNX ops](onnx-ops.md#elementwise) are read and saved by rules of their own.\n\n"
      "| Op | C constant | Operands | Dtypes | Attributes | Gradient | ONNX |\n"
      "|---|---|---|---|---|---|---|\n";
#define WEFT_OP(id, value, name, arity, dtypes, clauses)                 \
  {                                                                      \
    const char* c_name = nullptr;                                        \
    bool has_gradient = false;                                           \
    clauses text += element_row(ElementOp::k##id, c_name, has_gradient); \
  }
#define C_NAME(constant) c_name = "WEFT_" #constant;
#define GRADIENT(...) has_gradient = true;
#include "src/ir/elementwise_ops.inc"
  return text;
}

void check_page(const std::string& name, const std::string& text) {
  const std::string path = cat(WEFT_DOCS, "/", name);
  if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) std::ofstream(path) << text;
  std::ifstream file(path);
  const bool is_current = std::string(std::istreambuf_iterator<char>(file), {}) == text;
  CHECK_MESSAGE(is_current, "run this test with WEFT_UPDATE_DOCS=1 to rewrite ", path);
}

TEST_CASE("each op has one rule") {
  std::set<std::string_view> seen;
  for (const auto make_family : rule_families()) {
    const RuleFamily family = make_family();
    for (const Rule& rule : family.rules) CHECK_MESSAGE(seen.insert(rule.op).second, cat(rule.op));
  }
}

TEST_CASE("the manual's tables of ops are current") {
  check_page("onnx-ops.md", page());
  check_page("elementwise-ops.md", element_page());
}

}  // namespace
}  // namespace weft::onnx
