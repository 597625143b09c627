// What a model cannot do to its host. A program of its own, because it caps the address space.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>

#include "tests/onnx/hostile_models.h"
#include "tests/onnx/large_models.h"
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

weft::Context context_with_limit(uint64_t bytes) {
  weft_context_options options = weft::context_options();
  options.threads = 1;
  options.memory_limit_bytes = bytes;
  return weft::Context::create(options);
}

Data first_output(const weft::Context& context, const weft::Model& model) {
  return download(model.run(inputs_of_ones(context, model))[0]);
}

void check_all_refused(const weft::Context& context) {
  for (const HostileModel& model : hostile_models()) {
    INFO(std::string(model.name));
    const TemporaryFolder folder;
    const std::string path = folder.write(kModelPath, model.make(folder));
    check_throws([&] { first_output(context, weft::Model::load(context, path)); }, {model.words},
                 model.code);
    CHECK(context.info().bytes_in_use == 0);
  }
  CHECK(first_output(context, load(one_node(18, "Neg"), context)).at(0) == -1);
}

class AddressSpaceCap {
 public:
  AddressSpaceCap() {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit cap{kAddressSpaceCap, before_.rlim_max};
#ifndef WEFT_TEST_SANITIZED  // a sanitizer maps terabytes
    setrlimit(RLIMIT_AS, &cap);
#endif
    // An emulator may ignore it.
    void* all = mmap(nullptr, cap.rlim_cur, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    holds_ = all == MAP_FAILED;
    if (!holds_) munmap(all, cap.rlim_cur);
  }
  AddressSpaceCap(const AddressSpaceCap&) = delete;
  AddressSpaceCap& operator=(const AddressSpaceCap&) = delete;
  ~AddressSpaceCap() { setrlimit(RLIMIT_AS, &before_); }

  bool holds() const { return holds_; }

 private:
  rlimit before_{};
  bool holds_ = false;
};

TEST_CASE("hostile models are refused within 1 GB of address space") {
  const AddressSpaceCap cap;
  if (cap.holds()) return check_all_refused(context_with_limit(0));
  std::puts("SKIPPED: the address space cannot be capped here");
}

TEST_CASE("hostile models are refused within the context's memory limit") {
  check_all_refused(context_with_limit(24 << 20));
}

TEST_CASE("large graphs give their results") {
  const weft::Context context = context_with_limit(0);
  for (const LargeModel& model : large_models()) {
    INFO(std::string(model.name));
    CHECK(first_output(context, load(model.make(2000), context)).at(0) == 1);
  }
}

TEST_CASE("a sequence that grows node by node keeps only its latest form") {
  Graph graph = Graph().input("x").node("SequenceEmpty", {}, {"0"});
  for (int i = 0; i < 1000; ++i) {
    graph.node("SequenceInsert", {std::to_string(i), "x"}, {std::to_string(i + 1)});
  }
  graph.node("SequenceLength", {"1000"}, {"y"}).output("y");
  const weft::Context context = context_with_limit(2 << 20);
  CHECK(first_output(context, load(graph.model(), context)).at(0) == 1000);
}

TEST_CASE("sequences count against the memory limit, but what they share counts once") {
  const weft::Context context = context_with_limit(8 << 20);
  Graph body = Graph().input("i").input("go").input("list", 0);
  body.node("SequenceInsert", {"list", "x"}, {"longer"}).output("go").output("longer");
  Graph endless = Graph().input("x").node("SequenceEmpty", {}, {"none"});
  endless.node("Loop", {"", "", "none"}, {"all"}, {{"body", body}});
  endless.node("SequenceLength", {"all"}, {"y"}).output("y");
  check_throws([&] { first_output(context, load(endless.model(), context)); },
               {"a sequence is too large"}, WEFT_ERROR_OUT_OF_MEMORY);
  CHECK(context.info().bytes_in_use == 0);

  // Each version is kept until all are made.
  const auto versions = [&](int count) {
    Graph graph =
        Graph().constant("e", Data(WEFT_F32, {4000})).node("SplitToSequence", {"e"}, {"s"});
    Names lengths;
    for (int i = 0; i < count; ++i) graph.node("SequenceErase", {"s"}, {"s" + std::to_string(i)});
    for (int i = 0; i < count; ++i) {
      lengths.push_back("n" + std::to_string(i));
      graph.node("SequenceLength", {"s" + std::to_string(i)}, {lengths.back()});
    }
    return first_output(context,
                        load(graph.node("Max", lengths, {"y"}).output("y").model(), context));
  };
  CHECK(versions(200).at(0) == 3999);
  check_throws([&] { versions(5000); }, {"a sequence is too large"}, WEFT_ERROR_OUT_OF_MEMORY);
}

TEST_CASE("a long name is not copied into every step") {
  const std::string name(100'000, 'n');
  const weft::Context context = context_with_limit(0);
  const Graph graph = Graph().input("x").node("Neg", {"x"}, {name}).output(name);
  const weft::Model model = load(graph.model(), context);
  weft::Session session(model);
  session.prepare(inputs_of_ones(context, model));
  CHECK(session.step_info(0).label == "Neg '" + name.substr(0, 200) + "'...");
}

// Counts allocations, and at each one cancels the session, if it has one.
struct Trigger {
  weft_session* session = nullptr;
  int allocations = 0;
};

weft::Context context_with(Trigger& trigger) {
  weft_context_options options = weft::context_options();
  options.allocator_data = &trigger;
  options.allocate = [](void* data, size_t bytes, size_t alignment) {
    auto& state = *static_cast<Trigger*>(data);
    if (state.session != nullptr) weft_session_set_cancelled(state.session, 1);
    ++state.allocations;
    return operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  };
  options.free = [](void*, void* memory, size_t, size_t alignment) {
    operator delete(memory, std::align_val_t{alignment});
  };
  return weft::Context::create(options);
}

std::string large_model(std::string_view name, int nodes) {
  return std::ranges::find(large_models(), name, &LargeModel::name)->make(nodes);
}

TEST_CASE("a weight with many parts is not read again for each") {
  const auto allocations = [](const auto& load_from) {
    Trigger trigger;
    const weft::Context context = context_with(trigger);
    CHECK(first_output(context, load_from(context)).at(0) == 1);
    return trigger.allocations;
  };
  const TemporaryFolder folder;
  const std::string file = large_model("sliced", 1000);
  const std::string path = folder.write("m.onnx", file);
  CHECK(allocations([&](const weft::Context& context) {
          return weft::Model::load(context, path);
        }) < allocations([&](const weft::Context& context) { return load(file, context); }) + 50);
}

TEST_CASE("a compilation can be cancelled") {
  Trigger trigger;
  const weft::Context context = context_with(trigger);
  // The first allocates while its kernels are prepared, and the second while it is folded.
  for (const char* name : {"wide", "folded"}) {
    INFO(std::string(name));
    const weft::Model model = load(large_model(name, 500), context);
    const std::vector<weft::Tensor> inputs = inputs_of_ones(context, model);
    weft::Session session(model);
    trigger = {session};
    check_throws([&] { session.prepare(inputs); }, {"cancelled"}, WEFT_ERROR_CANCELLED);
    CHECK(trigger.allocations < 5);
    trigger = {};
    session.set_cancelled(false);
    CHECK(download(session.run(inputs)[0]).at(0) == 1);
  }
}

}  // namespace
}  // namespace weft_test
