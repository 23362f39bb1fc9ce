#include "runtime/script/models.hpp"

#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

class FittedModel : public ModelFit {
 public:
  FittedModel(std::string title, Scope& names) : names_(names) {
    name = std::move(title);
    scope = names.key;
  }

  // The known values that it sees count as its own, so that `next(m.y)` names the data as the model does.
  std::optional<Value> field(std::string_view field_name) const override {
    const Symbol symbol(field_name);
    const Binding* outer = names_.find(symbol);
    if (!names_.find_here(symbol) && !names_.find_here(symbol.as_function()) &&
        !(outer && (outer->with_gaps || outer->whole().known())))
      return std::nullopt;
    return evaluate({.kind = Expression::Kind::name, .name = symbol}, names_);
  }

  std::vector<std::string> field_names() const override {
    std::vector<std::string> names;
    for (const Binding& binding : names_.bindings()) names.push_back(binding.name.text());
    return names;
  }

 private:
  Scope& names_;
};

Value fit_model(const Statement& statement, const Arguments& arguments, Scope& outer) {
  Context& context = outer.context;
  Scope parameters(Scope::Kind::call, outer);
  bind_parameters(statement.name.text(), statement.parts, arguments, parameters);
  Key key = combine(outer.key, key_of(statement.name.text()));
  for (const Binding& parameter : parameters.bindings()) {
    if (!parameter.value.known())
      throw Error("the arguments of a model must be known, but `{}` depends on an unknown", parameter.name.text());
    key = combine(key, key_of_value(parameter.value));
  }
  if (const auto found = context.fits.find(key); found != context.fits.end()) return found->second;
  if (context.scopes.contains(key))
    throw Error("the model `{}` calls itself with the same arguments", statement.name.text());
  if (context.calls.point || context.models_running == limits::nesting) {
    throw Error("a model cannot be fitted inside a simulator, or inside {} other models", limits::nesting);
  }

  Scope& scope = context.add_scope(Scope::Kind::model, &outer, key);
  for (const Binding& parameter : parameters.bindings()) scope.bind(parameter);
  const Provenance before = context.inference.provenance;
  const Temporarily running(context.inference.scope, key);
  const Temporarily deeper(context.models_running, context.models_running + 1);
  const Temporarily outside_calls(context.calls, {});
  const Temporarily not_replaying(context.replay, nullptr);
  context.scopes[key] = &scope;
  try {
    for (const Statement& inner : statement.body) execute(inner, scope);
  } catch (...) {
    context.scopes.erase(key);  // or the next call would look like one from inside
    throw;
  }
  context.inference.provenance = before;
  const std::string title(statement.has_parameter_list ? arguments.span.text() : statement.name.text());
  return context.fits[key] = std::make_shared<FittedModel>(title, scope);
}

}  // namespace

Value make_model(const Statement& statement, Scope& scope) {
  if (!scope.is_lasting())
    throw Error("a model cannot be defined inside a loop")
        .hint("give it arguments, as in `model trial(k) {{ ... }}`, and call it in the loop");
  if (!statement.has_parameter_list) return fit_model(statement, {}, scope);
  return Value::function(
      [&statement, &scope](const Arguments& arguments) { return fit_model(statement, arguments, scope); });
}

std::vector<Variable> declared_variables(Scope& scope) {
  std::vector<Variable> variables;
  for (const Binding& binding : scope.bindings()) {
    const auto* model = binding.value.object<ModelFit>();
    if (model && model->name == binding.name.text()) {
      for (const Variable& inner : declared_variables(*scope.context.scopes.at(model->scope)))
        variables.push_back({model->name + "." + inner.name, inner.value});
    }
    if (binding.role != Binding::Role::unknown) continue;
    const Value value = binding.so_far();
    if (!value.record()) variables.push_back({binding.name.text(), value});
    for (std::size_t k = 0; value.record() && k < value.record()->names.size(); ++k) {
      variables.push_back({binding.name.text() + "_" + value.record()->names[k], value.record()->values[k]});
    }
  }
  return variables;
}

}  // namespace bmod
