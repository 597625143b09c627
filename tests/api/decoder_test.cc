// What the API says of a decoder's inputs and outputs, and the options that change them.
#include "tests/api/fixture.h"
#include "tests/api/tiny_decoder.h"

namespace weft_test {
namespace {

using Roles = std::vector<weft_role>;

weft::Model load_decoder(const std::string& file,
                         const weft_model_options& options = weft::model_options()) {
  return weft::Model::load_memory(backends()[0].context, file.data(), file.size(), options);
}

// Of the inputs, and then of the outputs.
Roles roles_of(const weft::Model& model) {
  Roles roles;
  for (size_t i = 0; i < model.input_count(); ++i) roles.push_back(model.input_info(i).role);
  for (size_t i = 0; i < model.output_count(); ++i) roles.push_back(model.output_info(i).role);
  return roles;
}

TEST_CASE("a decoder's inputs and outputs have roles") {
  CHECK(roles_of(load_decoder(tiny_decoder(true))) == Roles{WEFT_ROLE_TOKENS, WEFT_ROLE_SUPPLIED,
                                                            WEFT_ROLE_CACHE, WEFT_ROLE_PLAIN,
                                                            WEFT_ROLE_PLAIN, WEFT_ROLE_CACHE});
  weft::Session session(load_decoder(tiny_decoder()));
  session.tie_cache();
  session.prepare({upload(backends()[0].context, Data(WEFT_I64, {1, 2})), {}, {}});
  CHECK(session.output_info(1).role == WEFT_ROLE_CACHE);
}

TEST_CASE("a model has roles only if its cache can be tied") {
  struct Case {
    const char* tokens;
    std::string suffix;
    int64_t positions;
    const char* output;
    bool is_decoder;
  };
  for (const Case& each : {Case{"input_ids", ".0", -1, "present", true},
                           {"pixels", ".0", -1, "present", false},
                           {"input_ids", ".0.encoder", -1, "present", false},
                           {"input_ids", ".0", 8, "present", false},
                           {"input_ids", ".0", -1, "hidden", false}}) {
    const weft::Model model =
        load_decoder(Graph()
                         .input(each.tokens, WEFT_I64, Shape{1, -1})
                         .input("attention_mask", WEFT_I64, Shape{1, -1})
                         .input("past" + each.suffix, WEFT_F32, Shape{1, 2, each.positions, 4})
                         .node("Neg", {"past" + each.suffix}, {each.output + each.suffix})
                         .output(each.output + each.suffix)
                         .model());
    CHECK((roles_of(model) != Roles(4, WEFT_ROLE_PLAIN)) == each.is_decoder);
    const weft::Session session(model);
    weft_error* error = weft_session_tie_cache(session);
    CHECK((error == nullptr) == each.is_decoder);
    weft_error_release(error);
  }
}

TEST_CASE("the options that change a decoder's outputs are for loading") {
  weft::Scope scope(backends()[0].context);
  const weft::Tensor x = scope.input("x", WEFT_F32, {1, 2, 3});
  for (const auto& [option, name] : {std::pair{&weft_model_options::half_cache, "half_cache"},
                                     {&weft_model_options::last_logits_only, "last_logits_only"}}) {
    weft_model_options options = weft::model_options();
    options.*option = 1;
    check_error(weft_model_compile(scope, std::vector{x.get()}.data(), nullptr, 1, &options,
                                   weft::Model().put()),
                {name, "loaded"});
  }
}

TEST_CASE("a decoder that gives only its last logits is saved that way") {
  weft_model_options options = weft::model_options();
  options.last_logits_only = 1;
  const TemporaryFolder folder;
  const weft::Model model = load_decoder(tiny_decoder(), options);
  weft::check(weft_model_save(model, folder.path("last.onnx").c_str()));
  weft::Session session(load_decoder(read_file(folder.path("last.onnx"))));
  session.tie_cache();
  const Data prompt(WEFT_I64, {1, 3}, {3, 9, 7});
  const Data logits = download(session.run({upload(backends()[0].context, prompt), {}, {}})[0]);
  CHECK(logits.shape == Shape{1, 1, kTinyVocabulary});
  CHECK(logits.at(tiny_choice({3, 9, 7})) == 1);
}

}  // namespace
}  // namespace weft_test
