#include "runtime/script/declare.hpp"

#include <algorithm>

#include "lang/base/unfitted.hpp"
#include "lang/graph/math.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/pieces.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

// What stands left of `=` or `~`.
struct LeftSide {
  ir::Name name;
  std::string text;
  Span span;
  Passes passes;               // over the subscripts that are sets
  Shape axes;                  // one for each subscript; a single index gives one of length 1
  Shape set_axes;              // those of the passes, with their labels
  bool may_skip = true;        // see Pieces::add
  bool keeps_members = false;  // the axes of the distribution follow, and do not line up with the declared ones

  std::string shown() const { return text + (set_axes.empty() ? subscript(axes, 0) : ""); }
};

void add_subscript(LeftSide& target, const ir::Node& subscript, Frame& frame) {
  if (subscript.code == ir::Node::Code::clause) {
    target.passes.add(new_dimension(subscript, frame));
  } else {
    const Value value = evaluate(subscript, frame);
    if (Array label = side_of(value, Side::now).array("an index"); label.shape.empty()) {
      label.shape = {Axis(1)};
      label.shape[0].identity = row_of(value);
      target.axes.push_back(IndexSet(label).axis());
      target.may_skip = target.may_skip && subscript.code == ir::Node::Code::local;
      return;
    }
    target.passes.add(dimension_of(subscript, value, frame));
  }
  target.set_axes.push_back(target.axes.emplace_back(target.passes.dimensions.back().set.axis()));
}

LeftSide read_target(const ir::Step& step, const Passes& loops, Frame& frame) {
  const Expression& left = step.source->parts[0];
  LeftSide target{step.targets[0].name, root_name(left), left.span, loops};
  if (step.subscripts.empty()) return target;
  for (const Passes::Dimension& loop : loops.dimensions)
    target.set_axes.push_back(target.axes.emplace_back(located(loop.node->span(), [&] { return loop.set.axis(); })));
  for (const ir::Node& subscript : loops.dimensions.empty() ? step.subscripts : std::span<const ir::Node>())
    located(subscript.span(), [&] { add_subscript(target, subscript, frame); });
  for (const Expression& written : left.arguments())
    target.may_skip = target.may_skip && !(written.is_binding() ? written.operands[1] : written).is_written_range();
  target.keeps_members = !loops.dimensions.empty() || target.set_axes.empty();
  if (Prediction* prediction = frame.context.prediction) prediction->identify({&frame.home, target.name}, target.axes);
  return target;
}

Error already_defined(const Binding& old, const ir::Step& step, const Context& context) {
  const std::string& name = context.names.text(old.name);
  if (step.kind == Statement::Kind::prior && old.role != Binding::Role::unknown && old.value.known()) {
    return Error("`{}` already has a value, so `~` cannot make it an unknown", name)
        .hint("to say where it came from, write `observe {}`", step.span().text());
  }
  return Error("`{}` is already defined, on line {}", name, old.span.line())
      .hint("{}", old.role == Binding::Role::unknown ? "an unknown has one prior; `observe` adds what is known of it"
                                                     : "a name is defined once; choose another");
}

std::shared_ptr<const Provenance> provenance_so_far(const Context& context, const Binding* earlier = nullptr) {
  Provenance provenance = context.inference.provenance;
  if (earlier && earlier->provenance) provenance.merge(*earlier->provenance);
  const bool is_plain = provenance.method == Method::constant && provenance.reliable && !provenance.depends_on_seed;
  return is_plain ? nullptr : std::make_shared<const Provenance>(provenance);
}

Binding::Role role_of(const ir::Step& step) {
  return step.kind == Statement::Kind::prior ? Binding::Role::unknown : Binding::Role::definition;
}

// The target's axes in place of those of its passes.
Shape with_all_axes(const LeftSide& target, Shape shape) {
  shape.erase(shape.begin(), shape.begin() + std::ssize(target.set_axes));
  shape.insert(shape.begin(), target.axes.begin(), target.axes.end());
  check_axis_count(shape.size());
  return shape;
}

void add_piece(const LeftSide& target, Array value, Binding::Role role, Frame& frame) {
  Binding* binding = frame.home.find_here(target.name);
  if (!binding) binding = &frame.home.bind({target.name, role, std::make_shared<Pieces>(target.text), target.span});
  if (const auto* fault = binding->value.object<Fault>()) throw Error(fault->diagnostic);  // of an earlier piece
  if (role == Binding::Role::unknown) binding->role = role;
  binding->provenance = provenance_so_far(frame.context, binding);
  value.shape = with_all_axes(target, std::move(value.shape));
  located(target.span, [&] {
    const_cast<Pieces&>(*binding->value.object<Pieces>()).add(std::move(value), target.axes.size(), target.may_skip);
  });
}

Array defined_values(const LeftSide& target, const ir::Node& source, Frame& frame) {
  if (target.passes.vary(source) || target.keeps_members) return evaluate_over(source, target.passes, frame);
  const auto once = [&] {
    return settled(evaluate(source, frame), identities_of(target.axes), frame.context).array("the value of an element");
  };
  const std::size_t samples = frame.context.samples;
  const Array value = once();
  Shape shape = target.set_axes;
  if (value.shape.size() > shape.size())
    shape.insert(shape.end(), value.shape.begin() + std::ssize(shape), value.shape.end());
  const Expr copies = broadcast(stretch(value.data, value.shape, shape), size_of(shape));
  const std::span<const Axis> last = std::span(shape).last(value.shape.size());
  if (frame.context.samples == samples || value.data.size() == 0 ||
      size_of(Shape(last.begin(), last.end())) != value.data.size())
    return {copies, shape, value.element};
  // What `.sample` drew is drawn afresh, and not copied.
  std::vector<Expr> drawn{value.data};
  count_passes(static_cast<double>(copies.size()) / static_cast<double>(value.data.size()), frame.context);
  while (drawn.size() * value.data.size() < copies.size()) {
    poll_interrupt();
    if (drawn.emplace_back(once().data).size() != value.data.size())
      throw Error("the value must have one shape at every index");
  }
  return {drawn.size() == 1 ? copies : concat(std::move(drawn)), shape, value.element};
}

struct Declaration {
  FirstDistribution first;
  std::vector<Dist> priors;
  Unknown pattern;
  Key key;
};

Declaration declaration_of(const LeftSide& target, const ir::Step& step, Frame& frame) {
  Context& context = frame.context;
  const ir::Node& source = step.parts[0];
  Declaration made{first_distribution(source, target.passes, identities_of(target.axes), frame)};
  const Distribution& first = distribution_in(made.first.value);
  Shape shape = target.set_axes;
  const bool has_more_axes = first.members.size() > shape.size();
  const auto lined_up = target.keeps_members || target.axes.empty() ? 0
                        : has_more_axes                             ? std::ssize(shape)
                                                                    : std::ssize(first.members);
  shape.insert(shape.end(), first.members.begin() + lined_up, first.members.end());
  shape.insert(shape.end(), first.event.begin(), first.event.end());
  made.priors =
      located(source.span(), [&] { return distributions_over(source, made.first, target.passes, shape, frame); });
  check_parameters_present(made.priors, {}, target.shown(), shape, context);
  made.pattern = {.name = target.shown(),
                  .shape = shape,
                  .element = first.element,
                  .span = step.span(),
                  .scope = context.inference.scope,
                  .role = context.redraw ? Unknown::Role::future : Unknown::Role::declared};
  made.key = combine(step.defines_local() ? frame.key : frame.home.key, key_of(target.text));
  for (const Axis& axis : target.axes) made.key = combine(made.key, std::bit_cast<Key>(axis.label(0)));
  return made;
}

// For `predict`: in `u[k in id]` the labels are data, and name the same unknowns on any rows.
Shape matched_by_label(const LeftSide& target, const Shape& shape) {
  Shape all = with_all_axes(target, shape);
  for (const Passes::Dimension& dimension : target.passes.dimensions) {
    if (!dimension.pattern || dimension.pattern->is_position || dimension.pattern->are_indices) continue;
    for (Axis& axis : all) {
      const Identity own = dimension.set.identity();
      if (own && axis.identity && &axis.identity->whole_class() == &own->whole_class()) axis.identity = nullptr;
    }
  }
  return all;
}

Value declared_values(const LeftSide& target, const ir::Step& step, Frame& frame) {
  if (target.passes.count() == 0) return Array{Expr(std::vector<double>()), target.set_axes};
  const Declaration made = declaration_of(target, step, frame);
  Prediction* prediction = frame.context.prediction;
  const Expr values = !prediction            ? add_unknowns(made.priors, made.pattern, made.key, frame.context)
                      : step.defines_local() ? prediction->declare_in_pass(made.priors, made.pattern, made.key)
                                             : prediction->declare({&frame.home, target.name},
                                                                   matched_by_label(target, made.pattern.shape),
                                                                   made.priors, made.pattern);
  return distribution_in(made.first.value).as_drawn({values, made.pattern.shape, made.pattern.element});
}

}  // namespace

void check_is_new(ir::Name name, const ir::Step& step, Frame& frame) {
  const Binding *old = frame.home.find_here(name), *outer = frame.home.find(name);
  if (!old && outer && step.kind == Statement::Kind::prior && outer->role == Binding::Role::data) old = outer;
  // Statements that run again were in order when they first ran, and later ones may since have taken their local names.
  if (!old || frame.context.redraw || (old->value.object<Pieces>() && !step.subscripts.empty())) return;
  const bool has_left_side = step.kind == Statement::Kind::definition || step.kind == Statement::Kind::prior;
  throw already_defined(*old, step, frame.context).at(has_left_side ? step.source->parts[0].span : Span());
}

Passes::Dimension new_dimension(const ir::Node& clause, Frame& frame) {
  const Binding* taken = frame.home.find(clause.name);
  if (!taken || !taken->span || frame.context.redraw) return dimension_of(clause, frame);
  throw Error("`{}` already has a value, so it cannot be an index here", frame.context.names.text(clause.name))
      .hint("choose a new name for the index")
      .at(clause.operands[0].span());
}

void bind_new(const ir::Node& target, Binding::Role role, Value value, const ir::Step& step, Span span, Frame& frame) {
  located(span, [&] { check_is_new(target.name, step, frame); });
  const std::shared_ptr<const Provenance> provenance = provenance_so_far(frame.context);
  if (!target.is_local()) return (void)frame.home.bind({target.name, role, std::move(value), span, provenance});
  frame[target.slot] = std::move(value);
  frame[target.slot + 1] = provenance ? Value(std::make_shared<HowFound>(*provenance)) : Value();
}

void define(const ir::Step& step, const Passes& loops, Frame& frame) {
  check_is_new(step.targets[0].name, step, frame);
  const LeftSide target = read_target(step, loops, frame);
  const OwnRow row(frame.context, target.set_axes.empty() ? step.subscripts : std::span<const ir::Node>(),
                   identities_of(target.axes), frame);
  const Value value = step.kind == Statement::Kind::prior ? declared_values(target, step, frame)
                      : target.axes.empty()               ? evaluate(step.parts[0], frame)
                                                          : Value(defined_values(target, step.parts[0], frame));
  if (target.axes.empty() || (value.record() && target.axes.size() == target.set_axes.size()))
    return bind_new(step.targets[0], role_of(step), value, step, target.span, frame);
  add_piece(target, located(target.span, [&] { return value.array("an element"); }), role_of(step), frame);
}

void define_elements(const ir::Step& step, const Passes& loops, Array rows, Frame& frame) {
  check_is_new(step.targets[0].name, step, frame);
  add_piece(read_target(step, loops, frame), std::move(rows), role_of(step), frame);
}

bool declare_for_passes(const ir::Step& step, const Passes& loops, std::vector<std::pair<ir::Slot, Array>>& columns,
                        Frame& frame) try {
  Context& context = frame.context;
  const std::string& text = context.names.text(step.targets[0].name);
  const Declaration made = declaration_of(
      {step.targets[0].name, text, step.span(), loops, loops.shape(), loops.shape(), true, true}, step, frame);
  if (distribution_in(made.first.value).into_fields) return false;
  const Key key =
      combine(made.key, context.loop_numbers.emplace(step.source, context.loop_numbers.size()).first->second);
  Array rows{{}, made.pattern.shape, made.pattern.element};
  if (context.prediction) {
    const auto fitted = context.unknowns_of_passes.find(key);
    rows.data = context.prediction->declare(fitted == context.unknowns_of_passes.end() ? nullptr : &fitted->second,
                                            rows.shape, made.priors, made.pattern, key);
  } else {
    rows.data = add_unknowns(made.priors, made.pattern, key, context);
    context.unknowns_of_passes[key] = rows;
  }
  columns.emplace_back(step.targets[0].slot, std::move(rows));
  return true;
} catch (const Error&) {
  return false;
}

// Within `predict` each element is matched by itself.
std::optional<Link> declared_link(const ir::Step& step, const Passes& loops, Frame& frame) {
  const Binding* binding = frame.home.find_here(step.targets[0].name);
  if (!binding || !binding->value.object<Pieces>() || frame.context.prediction) return std::nullopt;
  const Array before = binding->so_far().array("");
  if (before.shape.size() < loops.dimensions.size()) return std::nullopt;
  Shape shape = loops.shape();
  shape.insert(shape.end(), before.shape.begin() + std::ssize(shape), before.shape.end());
  const auto put = [&, shape, element = before.element](const Expr& values) {
    define_elements(step, loops, {values, shape, element}, frame);
  };
  const auto unknown = [&, shape]() -> std::optional<Unknown> {
    Declaration made = declaration_of(read_target(step, loops, frame), step, frame);
    if (made.priors.size() != 1 || !same_lengths(made.pattern.shape, shape) || !made.priors[0].is_normalised())
      return std::nullopt;
    if (made.priors[0].family->coordinates(made.priors[0])) return std::nullopt;
    made.pattern.prior = made.priors[0];
    made.pattern.node = Expr::unknown(made.key, size_of(shape), made.priors[0].support().range());
    return made.pattern;
  };
  return Link{size_of(shape), before.data.range(), put, unknown};
}

const Distribution& distribution_in(const Value& value) {
  if (const auto* distribution = value.object<Distribution>()) return *distribution;
  if (value.object() && value.describe() == "a distribution") {
    give_up_if_unfitted();
    throw Error("this posterior has no closed form, so nothing can be drawn from it with `~`")
        .hint("go on with the unknown itself, and `observe` the new data");
  }
  Error error("what follows `~` must be a distribution, but it is {}", value.describe());
  throw value.object<Function>() ? std::move(error).hint("call it with its parameters")
                                 : std::move(error).hint("write `=` for a definition");
}

Expr add_unknowns(std::span<const Dist> priors, const Unknown& pattern, Key key, Context& context) {
  Model& model = context.inference.model;
  std::vector<Expr> nodes;
  for (const Dist& prior : priors) {
    Unknown unknown = pattern;
    unknown.prior = prior.family->coordinates(prior).value_or(prior);
    const std::size_t size = unknown.prior.size();
    unknown.node = Expr::unknown(combine(key, nodes.size()), size, prior.support().range());
    nodes.push_back(prior.family->from_coordinates(prior, size > 0 ? unknown.node : Expr(std::vector<double>())));
    if (size != size_of(pattern.shape)) unknown.shape = {Axis(size)};
    if (size > 0 && !model.position_of(unknown.node)) model.add(std::move(unknown));
  }
  return concat(std::move(nodes));
}

Expr with_new_members(const Expr& values, std::span<const Dist> priors,
                      const std::function<bool(std::size_t first, std::size_t width)>& is_new, const Unknown& pattern,
                      Key key, Context& context) {
  std::vector<Dist> new_priors;
  Index order = consecutive(values.size());
  std::vector<double> labels;
  std::size_t first = 0, added = 0;
  for (const Dist& prior : priors) {
    Index members;
    for (std::size_t member = 0; member < prior.count; ++member, first += prior.width) {
      if (!is_new(first, prior.width)) continue;
      members.push_back(member);
      if (pattern.shape.size() == 1 && prior.width == 1) labels.push_back(pattern.shape[0].label(first));
      for (std::size_t i = first; i < first + prior.width; ++i) order[i] = values.size() + added++;
    }
    if (!members.empty()) new_priors.push_back(members.size() == prior.count ? prior : prior.take(members));
  }
  Unknown some = pattern;
  if (labels.size() == added && added > 0) some.shape = {Axis(std::move(labels), pattern.shape[0].element())};
  return added == 0 ? values : gather(concat({values, add_unknowns(new_priors, some, key, context)}), std::move(order));
}

}  // namespace bmod
