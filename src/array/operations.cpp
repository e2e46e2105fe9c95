// Builds the nodes of an expression, with their types and shapes.

#include <algorithm>

#include "array/node.hpp"
#include "array/op_table.hpp"

namespace kiln::array {
namespace detail {
namespace {

/// What the operands of one operation have in common.
struct Common {
  /// Without `mustFit`, a number outside the arrays' range widens the type instead of being
  /// refused.
  template <class Operands>
  explicit Common(const Operands& operands, const Node* first = nullptr, bool mustFit = true)
      : array(first) {
    if (first != nullptr) shape = first->shape;
    for (Operand* operand : operands) {
      if (Access::number(*operand)) continue;
      const Node& node = Access::node(Access::array(*operand));
      if (node.type != type) type = type == DType::boolean ? node.type : promote(type, node.type);
      if (array == nullptr) {
        array = &node;
        shape = node.shape;
        continue;
      }
      requireSameStream(*array, node);
      if (node.shape != shape) shape = broadcastShapes(shape, node.shape);
    }
    if (array == nullptr) refuse("an operation needs an array among its operands");

    for (Operand* operand : operands) {
      if (const auto number = Access::number(*operand)) meet(*number, mustFit);
    }
  }

  void meet(const Number& number, bool mustFit) {
    const Kind kind = kindOf(number.kind);
    if (kind == Kind::complex && kindOf(type) == Kind::real) {
      type = promote(type, DType::complex64);
    } else if (kind > kindOf(type)) {
      type = kind == Kind::integer && number.fits(DType::int64) ? DType::int64 : number.kind;
    } else if (!mustFit && !number.fits(type)) {
      type = promote(type, number.fits(DType::int64) ? DType::int64 : DType::uint64);
    }
  }

  const Node* array;
  Dims shape;
  DType type = DType::boolean;
};

void addOperand(Node& node, Operand& operand, DType type) {
  auto number = Access::number(operand);
  if (!number) {
    std::shared_ptr<Node> input = Access::take(std::move(Access::array(operand)));
    if (input->type != type) input = converted(std::move(input), type);
    return node.addInput(std::move(input));
  }
  if (type == DType::boolean)
    number = Number{type, number->real != 0 || number->imaginary != 0 ? 1U : 0U};
  node.addInput(Constant(*number, type));
}

DType computeType(Rule rule, DType promoted) {
  switch (rule) {
    case Rule::numeric: return promoted == DType::boolean ? DType::int8 : promoted;
    case Rule::floating: return floatingOf(promoted);
    case Rule::quotient: return kindOf(promoted) < Kind::real ? DType::float64 : promoted;
    case Rule::logical: return DType::boolean;
    default: return promoted;
  }
}

void requireCode(const OpInfo& info, DType type) {
  if (info.codeFor(type).empty()) refuse("{} is not defined for {}", info.name, nameOf(type));
}

// With a fixed count and everything inlined, an operation takes half the instructions.
template <std::size_t Count>
[[gnu::flatten]] Array applyTo(Op op, const std::array<Operand*, Count>& operands) {
  const OpInfo& info = infoOf(op);
  const Common common(operands, nullptr, info.rule != Rule::test);
  const DType type = computeType(info.rule, common.type);
  requireCode(info, type);
  const DType result = info.rule == Rule::test   ? DType::boolean
                       : info.rule == Rule::part ? realOf(type)
                                                 : type;
  auto node = makeNode(op, result, common.shape, common.array->stream);
  for (Operand* operand : operands) addOperand(*node, *operand, type);
  return Access::make(std::move(node));
}

// Sums of small integers are wide, as in NumPy. The other changes are undone afterwards.
DType accumulatorOf(Op op, DType type) {
  if (type == DType::float16) return DType::float32;
  if (kindOf(type) >= Kind::real) return type;
  if (op == Op::minimum || op == Op::maximum) return type == DType::boolean ? DType::int32 : type;
  return infoOf(type).isSigned || type == DType::boolean ? DType::int64 : DType::uint64;
}

}  // namespace

Array apply(Op op, Array&& x) {
  Operand operand(std::move(x));
  return applyTo(op, std::array{&operand});
}

Array apply(Op op, Operand&& a, Operand&& b) { return applyTo(op, std::array{&a, &b}); }

Array reduce(Op op, Array&& x, std::optional<int> axis) {
  std::shared_ptr<Node> input = Access::take(std::move(x));
  const DType accumulator = accumulatorOf(op, input->type);
  const bool isExtreme = op == Op::minimum || op == Op::maximum;
  const DType result = isExtreme || input->type == DType::float16 ? input->type : accumulator;
  requireCode(infoOf(op), accumulator);

  const auto along = axis ? std::optional(checkedAxis(*axis, input->shape)) : std::nullopt;
  Dims shape = resized(input->shape, along ? input->shape.size() - 1 : 0);
  for (std::size_t i = along.value_or(0); i < shape.size(); ++i) shape[i] = input->shape[i + 1];
  if ((along ? input->shape[*along] : countOf(input->shape)) == 0) {
    if (isExtreme)
      refuse("there is no {} of no elements: the array's shape is {}", infoOf(op).name,
             format(input->shape));
    return full(input->stream, shape, op == Op::add ? 0 : 1, result);
  }
  auto node = makeNode(Op::reduce, accumulator, shape, input->stream);
  node->combine = op;
  node->axis = along;
  node->addInput(converted(std::move(input), accumulator));
  return Access::make(converted(std::move(node), result));
}

}  // namespace detail

using namespace detail;

Array cast(Array x, DType type) {
  const Node& input = Access::node(x);
  auto node = makeNode(Op::cast, type, input.shape, input.stream);
  node->addInput(Access::take(std::move(x)));
  return Access::make(std::move(node));
}

Array copy(Array x) {
  const DType type = x.dtype();
  return cast(std::move(x), type);
}

Array where(Array condition, Operand ifTrue, Operand ifFalse) {
  const Common common(std::array{&ifTrue, &ifFalse}, &Access::node(condition));
  auto node = makeNode(Op::where, common.type, common.shape, common.array->stream);
  node->addInput(converted(Access::take(std::move(condition)), DType::boolean));
  addOperand(*node, ifTrue, common.type);
  addOperand(*node, ifFalse, common.type);
  return Access::make(std::move(node));
}

Array full(const Stream& stream, const Dims& shape, const Operand& value, DType type) {
  const auto number = Access::number(value);
  if (!number) refuse("the value of full() must be a number: see broadcast()");
  static_cast<void>(stream.device());  // Throws if there is none.
  checkShape(shape);
  const DType given = kindOf(number->kind) > kindOf(type) ? number->kind : type;
  auto node = makeNode(Op::cast, type, shape, stream);
  node->addInput(Constant(*number, given));
  return Access::make(std::move(node));
}

Function::Function(std::vector<std::string> parameters, std::string body,
                   std::optional<DType> result) {
  std::string all;
  for (const std::string& name : parameters) all += name + '\0';
  const Digest hash = Digest::of(all + body);
  text_ = std::make_shared<const FunctionText>(
      FunctionText{std::move(parameters), std::move(body), result, hash});
}

Array Function::apply(std::vector<Operand> args) const {
  if (!text_) refuse("this Function was moved from");
  if (args.size() != text_->parameters.size()) {
    refuse("the function takes {} arguments, but was given {}", text_->parameters.size(),
           args.size());
  }
  std::vector<Operand*> operands(args.size());
  std::ranges::transform(args, operands.begin(), [](Operand& arg) { return &arg; });
  const Common common(operands);
  auto node =
      makeNode(Op::call, text_->result.value_or(common.type), common.shape, common.array->stream);
  node->function = text_;
  for (Operand& arg : args) addOperand(*node, arg, common.type);
  return Access::make(std::move(node));
}

}  // namespace kiln::array
