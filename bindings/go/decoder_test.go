package weft_test

import (
	"path/filepath"
	"testing"

	"weft.invalid/weft"
)

// decoder's logit for a token is that token, plus its position, plus the sum of the cached tokens.
func decoder(x *weft.Context) *weft.Model {
	s := must(weft.NewScope(x))
	defer s.Close()
	ids := s.Input("input_ids", weft.I64, []int64{1, 2}, "", "new")
	positions := s.Input("position_ids", weft.I64, []int64{1, 2}, "", "new")
	past := s.Input("past_key_values.0.key", weft.F32, []int64{1, 1, 3, 1}, "", "", "past", "")
	sums := s.Add(s.Cast(s.Add(ids, positions), weft.F32), s.ReduceAll(weft.ReduceSum, past))
	present := s.Concat(2, past, s.Reshape(s.Cast(ids, weft.F32), 1, 1, -1, 1))
	options := weft.ModelOptions{OutputNames: []string{"logits", "present.0.key"}}
	return must(s.Compile(&options, s.Reshape(sums, 1, -1, 1), present))
}

func tied(t *testing.T, model *weft.Model) *weft.Session {
	session := closing(t, must(weft.NewSession(model)))
	check(session.TieCache())
	return session
}

func onlyTokens(x *weft.Context, tokens ...int64) []*weft.Tensor {
	return []*weft.Tensor{must(weft.NewTensor(x, tokens, 1, int64(len(tokens)))), nil, nil}
}

func feed(x *weft.Context, session *weft.Session, tokens ...int64) []float32 {
	return must(weft.Values[float32](must(session.RunSelected(background, onlyTokens(x, tokens...), 0))[0]))
}

func TestADecoderTakesOnlyTokens(t *testing.T) {
	x := newCPU(t)
	model := decoder(x)
	for i, role := range []weft.Role{weft.RoleTokens, weft.RoleSupplied, weft.RoleCache} {
		expect(t, model.Inputs()[i].Role, role)
	}
	session := tied(t, model)
	expect(t, feed(x, session, 10, 20), []float32{10, 21})
	step, logits := onlyTokens(x, 100), must(weft.Zeros(x, weft.F32, 1, 1, 1))
	check(session.Reserve(background, step, 8))
	check(session.RunInto(background, step, []*weft.Tensor{logits, nil}))
	expectText(t, logits, "f32[1,1,1] {{{132}}}")
	expect(t, must(session.CacheLength()), 3)
}

func TestACacheIsCopiedAndCut(t *testing.T) {
	x := newCPU(t)
	model := decoder(x)
	first, second := tied(t, model), tied(t, model)
	feed(x, first, 10, 20)
	check(second.CopyStateFrom(first))

	done := make(chan struct{})
	for _, pair := range [][2]*weft.Session{{first, second}, {second, first}} {
		go func(target, source *weft.Session) {
			for i := 0; i < 200; i++ {
				check(target.CopyStateFrom(source))
			}
			done <- struct{}{}
		}(pair[0], pair[1])
	}
	<-done
	<-done

	check(first.TruncateCache(1))
	expectError(t, first.TruncateCache(5), weft.ErrInvalidArgument, "5")
	expect(t, feed(x, first, 100), []float32{111})
	expect(t, feed(x, second, 100), []float32{132})
	second.Close()
	expectError(t, first.CopyStateFrom(second), weft.ErrClosed, "the source")
}

func TestOptionsChangeADecodersOutputs(t *testing.T) {
	x, path := newCPU(t), filepath.Join(t.TempDir(), "decoder.onnx")
	check(decoder(x).Save(path))
	model := must(weft.LoadModel(x, path, &weft.ModelOptions{LastLogitsOnly: true, Precision: weft.PrecisionExact}))
	expect(t, feed(x, tied(t, model), 10, 20), []float32{21})
	model = must(weft.LoadModel(x, path, &weft.ModelOptions{HalfCache: true}))
	expect(t, model.Outputs()[1].DType, weft.F16)
}
