// `for` in a script. A loop whose passes do not read one another runs each of its statements once, for all passes.
#include <algorithm>

#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

bool is_local(const Statement& statement) {
  return statement.kind == Statement::Kind::definition && statement.parts[0].kind == Expression::Kind::name;
}

bool is_indexed_by(const Expression& element, std::span<const Symbol> indexes) {
  const auto is_index = [](const Expression& subscript, Symbol index) {
    return subscript.kind == Expression::Kind::name && subscript.name == index;
  };
  return element.kind == Expression::Kind::index && element.operands[0].kind == Expression::Kind::name &&
         std::ranges::equal(element.arguments(), indexes, is_index);
}

class IndependenceCheck {
 public:
  IndependenceCheck(const Statement& loop, Scope& scope) : own_(defined_names(loop)), scope_(scope) {}

  bool holds(const Statement& loop, std::vector<Symbol> indexes, std::vector<Symbol> varying) {
    if (mentions(loop.parts[0], varying) || !reads_only_this_pass(loop.parts[0], {})) return false;
    indexes.push_back(loop.name);
    varying.push_back(loop.name);
    for (const Statement& statement : loop.body) {
      if (statement.kind == Statement::Kind::loop ? !holds(statement, indexes, varying) : !holds(statement, indexes))
        return false;
      if (is_local(statement)) varying.push_back(statement.parts[0].name);
    }
    return true;
  }

 private:
  bool holds(const Statement& statement, const std::vector<Symbol>& indexes) {
    const bool defines = statement.kind == Statement::Kind::definition || statement.kind == Statement::Kind::prior;
    if (!defines && statement.kind != Statement::Kind::likelihood && statement.kind != Statement::Kind::event &&
        statement.kind != Statement::Kind::factor)
      return false;
    const Expression& left = statement.parts[0];
    for (const Expression& part : std::span(statement.parts).subspan(defines ? 1 : 0)) {
      if (!reads_only_this_pass(part, indexes)) return false;
    }
    if (statement.kind == Statement::Kind::likelihood)
      return left.kind != Expression::Kind::index || std::ranges::none_of(left.arguments(), &Expression::is_binding);
    if (is_local(statement)) return !scope_.find(left.name);
    return !defines || (is_indexed_by(left, indexes) && defined_.emplace(left.operands[0].name, indexes).second);
  }

  // An array that the loop defines may be read only at the element that this pass has defined.
  bool reads_only_this_pass(const Expression& expression, const std::vector<Symbol>& indexes) const {
    if (expression.kind == Expression::Kind::index && expression.operands[0].kind == Expression::Kind::name) {
      const auto earlier = defined_.find(expression.operands[0].name);
      if (earlier != defined_.end())
        return is_indexed_by(expression, earlier->second) &&
               std::ranges::search(indexes, earlier->second).begin() == indexes.begin() && !indexes.empty();
    }
    if (expression.kind == Expression::Kind::name)
      return !own_.contains(expression.name) && !may_read_through_function(expression.name);
    if (expression.kind == Expression::Kind::field && expression.name.text() == "sample") return false;
    return std::ranges::all_of(expression.operands,
                               [&](const Expression& operand) { return reads_only_this_pass(operand, indexes); });
  }

  bool may_read_through_function(Symbol name) const {
    if (scope_.context.natives.find(name).question && !scope_.find(name)) return true;
    if (!function_named(name, scope_)) return false;
    return std::ranges::any_of(scope_.home().history, [&](const Statement* earlier) {
      Names read;
      if (earlier->kind == Statement::Kind::function || is_local(*earlier)) add_mentions(*earlier, read);
      return intersect(read, own_);
    });
  }

  Names own_;
  std::map<Symbol, std::vector<Symbol>> defined_;
  Scope& scope_;
};

void check_loop_length(const Expression& set, bool is_unrolled, Scope& scope) {
  if (!set.is_written_range() || !is_unrolled) return;
  const auto [first, last] = range_ends(evaluate(set.operands[0], scope), evaluate(set.operands[1], scope));
  if (last - first >= limits::unrolled_passes) count_passes(last - first + 1, scope.context);
}

}  // namespace

void execute_loop(const Statement& loop, Scope& scope, const Passes& outer) {
  const bool runs_once = !outer.dimensions.empty() ||
                         (scope.context.takes_shortcuts && IndependenceCheck(loop, scope).holds(loop, {}, {}));
  check_loop_length(loop.parts[0], !runs_once, scope);
  Passes passes = outer;
  passes.add(loop.name, loop.parts[0], scope);
  if (passes.count() == 0) return;
  if (runs_once) {
    for (const Statement& statement : loop.body)
      is_local(statement) ? passes.locals.push_back(&statement) : execute(statement, scope, passes);
    return;
  }
  count_passes(static_cast<double>(passes.count()), scope.context);
  const Key place = scope.context.loop_numbers.emplace(&loop, scope.context.loop_numbers.size()).first->second;
  for (std::size_t pass = 0; pass < passes.count(); ++pass) {
    Scope inside = passes.enter(pass, scope);
    inside.key = combine(inside.key, place);
    for (const Statement& statement : loop.body) execute(statement, inside);
  }
}

}  // namespace bmod
