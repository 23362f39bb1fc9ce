#include "runtime/script/declare.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/pieces.hpp"
#include "runtime/script/pointwise.hpp"
#include "runtime/script/replay.hpp"

namespace bmod {
namespace {

// What stands left of `=` or `~`.
struct Target {
  Symbol name;
  Span span;
  Passes passes;               // over the subscripts that are sets
  Shape axes;                  // one for each subscript; a single index gives one of length 1
  Shape set_axes;              // those of the passes, with their labels
  bool may_skip = true;        // see Pieces::add
  bool keeps_members = false;  // the axes of the distribution follow, and do not line up with the declared ones

  std::string shown() const { return name.text() + (set_axes.empty() ? subscript(axes, 0) : ""); }
};

void add_subscript(Target& target, const Expression& subscript, Scope& scope) {
  if (subscript.kind == Expression::Kind::whole_axis)
    throw Error("`:` cannot define an axis").hint("give its indexes, as in 1..n, or leave it out");
  const Value single = subscript.is_binding() ? Value() : evaluate(subscript, scope);
  if (!subscript.is_binding() && single.array("an index").shape.empty()) {
    Array label = single.array("");
    label.shape = {Axis(1)};
    target.axes.push_back(IndexSet(label).axis());
    const Binding* index = subscript.kind == Expression::Kind::name ? scope.find(subscript.name) : nullptr;
    target.may_skip = target.may_skip && index && index->role == Binding::Role::index;
    return;
  }
  target.passes.add(subscript.is_binding() ? subscript.operands[0].name : Symbol(),
                    subscript.is_binding() ? subscript.operands[1] : subscript, scope);
  target.set_axes.push_back(target.axes.emplace_back(target.passes.dimensions.back().set.axis()));
  target.may_skip = target.may_skip && !target.passes.dimensions.back().is_written_range;
}

Target read_target(const Expression& written_target, const Passes& loops, Scope& scope) {
  Target target{root_name(written_target), written_target.span, loops};
  if (written_target.kind == Expression::Kind::name) return target;
  if (written_target.kind != Expression::Kind::index || written_target.operands[0].kind != Expression::Kind::name) {
    throw Error("only a name, or elements of an array as in x[i, j], can be defined")
        .hint("a record is made whole: r = {{a: 1, b: 2}}")
        .at(target.span);
  }
  for (const Passes::Dimension& loop : loops.dimensions) {
    target.set_axes.push_back(target.axes.emplace_back(located(loop.span, [&] { return loop.set.axis(); })));
  }
  for (const Expression& subscript :
       loops.dimensions.empty() ? written_target.arguments() : std::span<const Expression>()) {
    located(subscript.span, [&] { add_subscript(target, subscript, scope); });
  }
  target.keeps_members = !loops.dimensions.empty() || target.set_axes.empty();
  return target;
}

Error already_defined(const Binding& old, const Statement* statement) {
  const std::string& name = old.name.text();
  if (statement && statement->kind == Statement::Kind::prior && old.role != Binding::Role::unknown &&
      (old.cells || old.value.known())) {
    return Error("`{}` already has a value, so `~` cannot make it an unknown", name)
        .hint("to say where it came from, write `observe {}`", statement->span.text());
  }
  return Error("`{}` is already defined, on line {}", name, old.span.line())
      .hint("{}", old.role == Binding::Role::unknown ? "an unknown has one prior; `observe` adds what is known of it"
                                                     : "a name is defined once; choose another");
}

// The binding that this name would clash with. A model has names of its own, and so does a replay.
const Binding* clash(Symbol name, Scope& scope) {
  for (Scope* outer = &scope;; outer = outer->parent) {
    if (const Binding* old = outer->find_here(name)) return old;
    if (outer->is_lasting()) return nullptr;
  }
}

std::shared_ptr<const Provenance> provenance_so_far(const Context& context, const Binding* earlier = nullptr) {
  Provenance provenance = context.inference.provenance;
  if (earlier && earlier->provenance) provenance.merge(*earlier->provenance);
  return provenance.method == Method::constant && provenance.reliable ? nullptr
                                                                      : std::make_shared<const Provenance>(provenance);
}

void add_piece(const Target& target, Array value, Binding::Role role, Scope& scope) {
  value.shape.erase(value.shape.begin(), value.shape.begin() + std::ssize(target.set_axes));
  value.shape.insert(value.shape.begin(), target.axes.begin(), target.axes.end());
  check_axis_count(value.shape.size());
  Scope& home = scope.home();
  Binding* binding = home.find_here(target.name);
  if (!binding)
    binding = &home.bind({target.name, role, 0.0, target.span, std::make_shared<Pieces>(target.name.text())});
  if (role == Binding::Role::unknown) binding->role = role;
  binding->provenance = provenance_so_far(scope.context, binding);
  static_cast<Pieces&>(*binding->cells).add(std::move(value), target.axes.size(), target.may_skip);
}

Array defined_values(const Target& target, const Expression& source, Scope& scope) {
  if (mentions(source, target.passes.names()) || target.keeps_members)
    return evaluate_over(source, target.passes, scope);
  Array value = evaluate(source, scope).array("the value of an element");
  if (value.shape.size() > target.set_axes.size()) {
    Shape shape = target.set_axes;
    shape.insert(shape.end(), value.shape.begin() + std::ssize(shape), value.shape.end());
    return {stretch(value.data, value.shape, shape), shape, value.element};
  }
  return {broadcast(stretch(value.data, value.shape, target.set_axes), size_of(target.set_axes)), target.set_axes,
          value.element};
}

Value declared_values(const Target& target, const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  const Expression& source = statement.parts[1];
  if (target.passes.count() == 0) return Array{Expr(std::vector<double>()), target.set_axes};
  Scope first_pass = target.passes.enter(0, scope);
  const Value first_value = evaluate(source, first_pass);
  const Distribution& first =
      located(source.span, [&]() -> const Distribution& { return distribution_in(first_value); });
  Shape shape = target.set_axes;
  const bool has_more_axes = first.members.size() > shape.size();
  const auto lined_up = target.keeps_members || target.axes.empty() ? 0
                        : has_more_axes                             ? std::ssize(shape)
                                                                    : std::ssize(first.members);
  shape.insert(shape.end(), first.members.begin() + lined_up, first.members.end());
  shape.insert(shape.end(), first.event.begin(), first.event.end());
  const std::vector<Dist> priors =
      located(source.span, [&] { return distributions_over(source, first, target.passes, shape, scope); });
  check_parameters_present(priors, {}, target.shown(), shape, context);

  const Unknown pattern{.name = target.shown(),
                        .shape = shape,
                        .element = first.element,
                        .span = statement.span,
                        .scope = context.inference.scope};
  Key key = combine(target.axes.empty() ? scope.key : scope.home().key, key_of(target.name.text()));
  for (const Axis& axis : target.axes) key = combine(key, std::bit_cast<Key>(axis.label(0)));
  const Expr values =
      context.replay && (scope.is_lasting() || !target.axes.empty())
          ? context.replay->declare(target.name, target.axes, target.set_axes.size(), priors, pattern, key, context)
          : add_unknowns(priors, pattern, key, context);
  return first.as_drawn({values, shape, first.element});
}

void define_target(const Target& target, const Statement& statement, Scope& scope) {
  const bool is_prior = statement.kind == Statement::Kind::prior;
  const Binding::Role role = is_prior ? Binding::Role::unknown : Binding::Role::definition;
  if (target.axes.empty()) {
    return bind_new(
        {target.name, role, is_prior ? declared_values(target, statement, scope) : evaluate(statement.parts[1], scope),
         target.span},
        scope);
  }
  const Value value =
      is_prior ? declared_values(target, statement, scope) : Value(defined_values(target, statement.parts[1], scope));
  if (value.record() && target.axes.size() == target.set_axes.size())
    return bind_new({target.name, role, value, target.span}, scope.home());
  located(target.span, [&] { add_piece(target, value.array("an element"), role, scope); });
}

// `x[t in 2..T] ~ Normal(x[t - 1], 1)` reads its own elements, so they are defined one at a time.
void define_in_turn(const Target& target, const Statement& statement, Scope& scope) {
  count_passes(static_cast<double>(target.passes.count()), scope.context);
  for (std::size_t pass = 0; pass < target.passes.count(); ++pass) {
    Target element{.name = target.name, .span = target.span, .may_skip = target.may_skip, .keeps_members = true};
    element.axes.resize(target.axes.size());
    for (std::size_t k = target.axes.size(), rest = pass; k-- > 0; rest /= target.axes[k].length()) {
      element.axes[k] = Axis({target.axes[k].label(rest % target.axes[k].length())}, target.axes[k].element());
    }
    Scope inside = target.passes.enter(pass, scope);
    define_target(element, statement, inside);
  }
}

}  // namespace

void define(const Statement& statement, const Passes& loops, Scope& scope) {
  const Symbol name = root_name(statement.parts[0]);
  const Binding* old = clash(name, scope);
  const Binding* outer_data =
      statement.kind == Statement::Kind::prior && !scope.context.replay && !old ? scope.find(name) : nullptr;
  if (outer_data && outer_data->role == Binding::Role::data) old = outer_data;
  if (old && (!old->cells || statement.parts[0].kind == Expression::Kind::name))
    throw already_defined(*old, &statement).at(statement.parts[0].span);

  const Target target = read_target(statement.parts[0], loops, scope);
  if (!target.set_axes.empty() && mentions(statement.parts[1], {&name, 1}))
    return define_in_turn(target, statement, scope);
  define_target(target, statement, scope);
}

void bind_new(Binding binding, Scope& scope) {
  if (const Binding* old = clash(binding.name, scope)) throw already_defined(*old, nullptr).at(binding.span);
  binding.provenance = provenance_so_far(scope.context);
  scope.bind(std::move(binding));
}

const Distribution& distribution_in(const Value& value) {
  if (const auto* distribution = value.object<Distribution>()) return *distribution;
  if (value.object() && value.describe() == "a distribution") {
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
    unknown.prior = prior;
    unknown.node = nodes.emplace_back(Expr::unknown(combine(key, nodes.size()), prior.size(), prior.support().range()));
    if (prior.size() != size_of(pattern.shape)) unknown.shape = {Axis(prior.size())};
    if (prior.size() > 0 && !model.position_of(unknown.node)) model.add(std::move(unknown));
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
