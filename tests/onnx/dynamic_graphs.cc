#include "tests/onnx/dynamic_graphs.h"

#include <utility>

namespace weft_test {
namespace {

using Name = std::string;

// Each step takes a value of rank 3 to another.
class DynamicGraphMaker {
 public:
  explicit DynamicGraphMaker(uint64_t seed) : random_(seed) {}

  Graph make(const Shape& declared) {
    using Self = DynamicGraphMaker;
    using Step = Name (Self::*)(const Name&);
    const std::vector<Step> steps = {
        &Self::slice,     &Self::pad_to_bound, &Self::join,   &Self::transpose, &Self::reshape,
        &Self::add_range, &Self::choose,       &Self::divide, &Self::triangle,  &Self::reduce,
        &Self::attend,    &Self::tile,         &Self::expand, &Self::split,     &Self::window,
        &Self::top,       &Self::branch,       &Self::pick,   &Self::compress,
    };
    graph_.input("x", WEFT_F32, declared);
    Name value = "x";
    for (int64_t left = random_.integer(2, 5); left > 0; --left) {
      axis_ = static_cast<int>(random_.integer(0, 2));
      bound_ = random_.integer(1, kLargestBound);
      value = (this->*random_.pick(steps))(value);
    }
    return graph_.node("Identity", {value}, {"y"}).output("y");
  }

 private:
  Name fresh() { return std::to_string(names_++); }
  Name op(const Name& type, const Names& inputs, const Attributes& attributes = {}) {
    Name output = fresh();
    graph_.node(type, inputs, {output}, attributes);
    return output;
  }
  Name known(const Data& data) {
    Name name = fresh();
    graph_.constant(name, data);
    return name;
  }
  Name list(const Ints& values) { return known(i64(values)); }
  Name number(int64_t value) { return list({value}); }
  // i64[1]
  Name extent(const Name& x, int axis) { return op("Gather", {op("Shape", {x}), number(axis)}); }
  Name any_extent(const Name& x) { return extent(x, static_cast<int>(random_.integer(0, 2))); }
  Name real(const Name& x) { return op("Cast", {x}, {{"to", element_type_of(WEFT_F32)}}); }
  // Three numbers: `value` on the step's axis, and `other` elsewhere.
  Name on_axis(const Name& value, int64_t other) {
    Names parts(3, number(other));
    parts[axis_] = value;
    return op("Concat", parts, {{"axis", 0}});
  }

  Name position(const Name& x) {
    const Name fixed = number(random_.integer(-kLargestBound, kLargestBound));
    return random_.coin() ? fixed : op("Add", {any_extent(x), fixed});
  }
  Name slice(const Name& x) {
    const int64_t step = random_.pick<int64_t>({1, 1, 2, -1, -2});
    const Name start = position(x);
    const Name end = random_.coin() ? position(x) : number(step > 0 ? INT64_MAX : INT64_MIN);
    return op("Slice", {x, start, end, number(axis_), number(step)});
  }
  Name pad_to_bound(const Name& x) {
    const Name missing = op("Max", {op("Sub", {number(bound_), extent(x, axis_)}), number(0)});
    Names sides = {on_axis(missing, 0), list({0, 1, 0})};
    if (random_.coin()) std::swap(sides[0], sides[1]);
    return op("Pad", {x, op("Concat", sides, {{"axis", 0}})});
  }
  Name join(const Name& x) { return op("Concat", {x, op("Neg", {slice(x)})}, {{"axis", axis_}}); }
  Name transpose(const Name& x) {
    const Layout order = random_.permutation(3);
    return op("Transpose", {x}, {{"perm", Ints(order.begin(), order.end())}});
  }
  Name reshape(const Name& x) {
    const std::vector<Names> forms = {
        {op("Mul", {extent(x, 0), extent(x, 1)}), number(1), extent(x, 2)},
        {number(-1), extent(x, 0), number(1)},
        {number(0), extent(x, 2), extent(x, 1)},
    };
    const Name shape = op("Concat", random_.pick(forms), {{"axis", 0}});
    return op("Reshape", {x, shape}, {{"allowzero", random_.integer(0, 3) == 0 ? 1 : 0}});
  }
  Name add_range(const Name& x) {
    const Name delta = number(random_.pick<int64_t>({1, 2, -3}));
    const Name start = position(x);
    const Name limit = op("Add", {start, op("Mul", {extent(x, axis_), delta})});
    const Name range =
        op("Range", {op("Squeeze", {start}), op("Squeeze", {limit}), op("Squeeze", {delta})});
    return op("Add", {x, op("Reshape", {real(range), on_axis(number(-1), 1)})});
  }
  Name condition(const Name& x) {
    return op(random_.pick<Name>({"Equal", "Less", "Greater"}), {extent(x, axis_), number(bound_)});
  }
  Name choose(const Name& x) { return op("Where", {condition(x), op("Neg", {x}), x}); }
  Name divide(const Name& x) {
    const Name type = random_.pick<Name>({"Sub", "Div", "Mod"});
    const Name count = op(type, {op("Sub", {extent(x, axis_), number(2)}), number(bound_)});
    return op("Div", {x, real(op("Max", {op("Abs", {count}), number(1)}))});
  }
  Name triangle(const Name& x) { return op("Trilu", {x, op("Squeeze", {position(x)})}); }
  Name reduce(const Name& x) {
    const Name type = random_.pick<Name>({"ReduceSum", "ReduceMean", "ReduceMax"});
    return op("Sub", {x, op(type, {x, number(axis_)})});
  }
  Name attend(const Name& x) {
    const Name small = op("Tanh", {x});
    const Name scores = op("MatMul", {small, op("Transpose", {small}, {{"perm", Ints{0, 2, 1}}})});
    return op("MatMul", {op("Softmax", {scores}), small});
  }
  Name tile(const Name& x) {
    return op("Tile", {x, on_axis(op("Mod", {any_extent(x), number(3)}), 1)});
  }
  Name expand(const Name& x) {
    const Name ones =
        op("ConstantOfShape", {on_axis(any_extent(x), 1)}, {{"value", f32({1}, {1})}});
    const Name sum = op("ReduceSum", {x, number(axis_)});
    const Name steps = op("CumSum", {ones, known(scalar(WEFT_I64, axis_))});
    return op("Mul", {op("Expand", {sum, op("Shape", {ones})}), steps});
  }
  Name split(const Name& x) {
    const Names parts = {fresh(), fresh()};
    graph_.node("Split", {x}, parts, {{"axis", axis_}, {"num_outputs", 2}});
    return op("Concat", {parts[1], parts[0]}, {{"axis", axis_}});
  }
  Name window(const Name& x) {
    const Name image = op("Unsqueeze", {x, number(1)});
    Attributes attributes = {{"kernel_shape", Ints{3, 2}}, {"strides", Ints{axis_ + 1, 1}}};
    attributes.push_back(random_.coin() ? Attribute("auto_pad", "SAME_UPPER")
                                        : Attribute("pads", Ints{1, 1, 0, 0}));
    if (random_.coin()) {
      const Name filter = known(f32({1, 1, 3, 2}, {1, -2, 0, 1, 3, -1}));
      return op("Squeeze", {op("Conv", {image, filter}, attributes), number(1)});
    }
    const Name type = random_.pick<Name>({"MaxPool", "AveragePool"});
    return op("Squeeze", {op(type, {image}, attributes), number(1)});
  }
  Name top(const Name& x) {
    const Names results = {fresh(), fresh()};
    graph_.node("TopK", {x, op("Min", {extent(x, axis_), number(bound_)})}, results,
                {{"axis", axis_}});
    return results[0];
  }
  Name branch(const Name& x) {
    const Names results = {fresh(), fresh()};
    const Graph negated = Graph().node("Neg", {x}, {results[0]}).output(results[0]);
    const Graph doubled =
        Graph().node("Concat", {x, x}, {results[1]}, {{"axis", axis_}}).output(results[1]);
    return op("If", {condition(x)}, {{"then_branch", negated}, {"else_branch", doubled}});
  }
  Name pick(const Name& x) {
    const Name index = known(scalar(WEFT_I64, static_cast<double>(random_.integer(-2, 1))));
    const Name row = op("Gather", {x, index}, {{"axis", axis_}});
    return op("Add", {x, op("Unsqueeze", {row, number(axis_)})});
  }
  // Splits the model, and uses an extent from before the split after it.
  Name compress(const Name& x) {
    const Name before = any_extent(x);
    const Name count = op("Shape", {op("NonZero", {"x"})}, {{"start", 1}});
    const Name end = op("Mod", {op("Add", {count, before}), number(kLargestBound)});
    return op("Slice", {x, number(0), end, number(axis_)});
  }

  Random random_;
  Graph graph_;
  int names_ = 0;
  int axis_ = 0;
  int64_t bound_ = 0;
};

}  // namespace

Graph dynamic_graph(uint64_t seed, const Shape& declared) {
  return DynamicGraphMaker(seed).make(declared);
}

}  // namespace weft_test
