// Writes the manual's table of ops from the importer's own, and checks that the page is current.
#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>

#include "src/onnx/import/rules.h"

namespace weft::onnx {
namespace {

std::string family_table(const RuleFamily& family) {
  std::string text = cat("\n## ", family.title, "\n\n| Op | Opsets | Notes |\n|---|---|---|\n");
  for (const Rule& rule : family.rules) {
    const bool is_foreign = rule.op.find('.') != std::string_view::npos;
    const std::string range = rule.first_opset == kNewestOpset
                                  ? cat(kNewestOpset)
                                  : cat(rule.first_opset, " to ", kNewestOpset);
    text += cat("| `", rule.op, "` | ", is_foreign ? "1" : range, " | ", rule.note, " |\n");
  }
  return text;
}

std::string page() {
  size_t count = 0;
  std::string tables;
  for (const RuleFamily& family : rule_families()) {
    count += family.rules.size();
    tables += family_table(family);
  }
  return cat("<!-- Generated: WEFT_UPDATE_DOCS=1 meson test -C build onnx_table -->\n",
             "# Supported ONNX ops\n\nweft imports these ", count,
             " ops, on every device. An eager op [splits the model](onnx.md#models-that-split).\n",
             tables);
}

TEST_CASE("each op has one rule") {
  std::set<std::string_view> seen;
  for (const RuleFamily& family : rule_families()) {
    for (const Rule& rule : family.rules) CHECK_MESSAGE(seen.insert(rule.op).second, cat(rule.op));
  }
}

TEST_CASE("the manual's table of ops is current") {
  if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) std::ofstream(WEFT_OP_TABLE) << page();
  std::ifstream file(WEFT_OP_TABLE);
  const bool is_current = std::string(std::istreambuf_iterator<char>(file), {}) == page();
  CHECK_MESSAGE(is_current, "run this test with WEFT_UPDATE_DOCS=1 to rewrite " WEFT_OP_TABLE);
}

}  // namespace
}  // namespace weft::onnx
