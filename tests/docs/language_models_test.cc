// Runs the code of docs/language-models.md on each back end.
#include <algorithm>

#include "tests/api/fixture.h"
#include "tests/api/tiny_decoder.h"

namespace weft_test {
namespace {

#include "language_models.inc"

constexpr int64_t kNoEnd = -1;

Decoder open_tiny_decoder(const weft::Context& context, bool has_encoder = false) {
  const TemporaryFolder folder;
  return {context, load_decoder(context, folder.write("model.onnx", tiny_decoder(has_encoder)))};
}

Ints continuation(Ints text, size_t count, int64_t encoded = 0) {
  for (size_t i = 0; i < count; ++i) text.push_back(tiny_choice(text, encoded));
  return {text.end() - static_cast<ptrdiff_t>(count), text.end()};
}

TEST_CASE("the manual's loop generates up to a limit or an end token, also in place") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    Decoder decoder = open_tiny_decoder(backend.context);
    const Ints prompt = {3, 9, 7};
    const Ints want = continuation(prompt, 12);
    CHECK(generate(decoder, prompt, kNoEnd, 12) == want);
    CHECK(decoder.session.cache_length() == 14);
    decoder.session.reset_state();
    CHECK(generate(decoder, prompt, want[1], 12) == continuation(prompt, 2));

    decoder.session.reset_state();
    Ints tokens(12, decoder.feed(prompt));
    continue_in_place(decoder, kTinyVocabulary, tokens);
    CHECK(tokens == want);
  }
}

TEST_CASE("the manual's transcription follows each new input") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    weft::Scope s(backend.context);
    const weft::Tensor x = s.input("features", WEFT_I64, {1});
    const auto encoder = weft::Model::compile(s, {s.call(weft_binary, WEFT_ADD, x, x)});
    Decoder decoder = open_tiny_decoder(backend.context, true);
    for (const int64_t feature : {1, 3}) {
      const weft::Tensor features = upload(backend.context, i64({feature}));
      CHECK(transcribe(encoder, decoder, features, {5}, kNoEnd, 4) ==
            continuation({5}, 4, 2 * feature));
    }
  }
}

TEST_CASE("the manual's prompt is edited and shared") {
  for (const Backend& backend : backends()) {
    CAPTURE(backend.name);
    Decoder decoder = open_tiny_decoder(backend.context);
    Ints cached = {1, 2, 3, 4};
    decoder.feed(cached);
    Decoder copy = branch_off(decoder);
    for (const Ints& text : {Ints{1, 2, 9}, {1, 2, 9}, {1, 2, 9, 5, 6}, {1, 2}, {7, 7}}) {
      CHECK(feed_changes(decoder, cached, text) == tiny_choice(text));
      cached = text;
    }
    CHECK(copy.feed({8}) == tiny_choice({1, 2, 3, 4, 8}));
  }
}

}  // namespace
}  // namespace weft_test
