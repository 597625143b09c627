// What a model cannot do to its host. A program of its own, because it caps the address space.
#include <sys/mman.h>
#include <sys/resource.h>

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

TEST_CASE("a long name is not copied into every step") {
  const std::string name(100'000, 'n');
  const weft::Context context = context_with_limit(0);
  const Graph graph = Graph().input("x").node("Neg", {"x"}, {name}).output(name);
  const weft::Model model = load(graph.model(), context);
  weft::Session session(model);
  session.prepare(inputs_of_ones(context, model));
  CHECK(session.step_info(0).label == "Neg '" + name.substr(0, 200) + "'...");
}

// The allocator cancels, since it is the one hook that a compilation calls on its way.
TEST_CASE("a compilation can be cancelled") {
  struct Trigger {
    weft_session* session = nullptr;
    int allocations = 0;
  } trigger;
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
  const weft::Context context = weft::Context::create(options);
  // The first allocates while its kernels are prepared, and the second while it is folded.
  for (const LargeModel& large : {large_models()[1], large_models()[4]}) {
    INFO(std::string(large.name));
    const weft::Model model = load(large.make(500), context);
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
