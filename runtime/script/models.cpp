#include "runtime/script/models.hpp"

#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

class FittedModel : public ModelFit {
 public:
  FittedModel(std::string title, Home& home, Context& context) : home_(home), context_(context) {
    name = std::move(title);
    scope = home.key;
  }

  // The known values that it sees count as its own, so that `next(m.y)` names the data as the model does.
  std::optional<Value> field(std::string_view field_name) const override {
    const ir::Name wanted = context_.names[std::string(field_name)];
    const Binding* seen = home_.find(wanted);
    if (seen && (home_.find_here(wanted) || seen->with_gaps || whole_of(seen->value).known()))
      return value_named(wanted, home_, context_);
    const Binding* function = home_.find_here(ir::as_function(wanted));
    return function ? std::optional(function->value) : std::nullopt;
  }

  std::vector<std::string> field_names() const override {
    std::vector<std::string> names;
    for (const Binding* binding : home_.bindings()) names.push_back(context_.names.text(binding->name));
    return names;
  }

 private:
  Home& home_;
  Context& context_;
};

}  // namespace

Value fit_model(const Closure& model, const Arguments& arguments) {
  Context& context = model.context;
  const ir::Routine& routine = *model.routine;
  if (context.trace) throw Untraceable{};
  Frame parameters(context, model.home, routine.slots);
  model.bind_parameters(arguments, parameters);
  const AsFitted as_fitted(context);
  Key key = combine(model.home.key, key_of(routine.name));
  for (std::size_t k = 0; k < routine.parameters.size(); ++k) {
    if (!parameters[k].known())
      throw Error("the arguments of a model must be known, but `{}` depends on an unknown",
                  routine.parameters[k].label());
    key = combine(key, key_of_value(parameters[k]));
  }
  if (const auto found = context.fits.find(key); found != context.fits.end()) return found->second;
  if (context.homes.contains(key)) throw Error("the model `{}` calls itself with the same arguments", routine.name);
  if (context.calls.is_on_numbers || context.models_running == limits::nesting)
    throw Error("a model cannot be fitted inside a simulator, or inside {} other models", limits::nesting);

  Home& home = context.lasting_homes.emplace_back(&model.home, key, true);
  for (std::size_t k = 0; k < routine.parameters.size(); ++k)
    home.bind({routine.parameter_names[k], Binding::Role::definition, parameters[k], routine.parameters[k].span()});
  const Temporarily provenance(context.inference.provenance, context.inference.provenance);
  const Temporarily running(context.inference.scope, key);
  const Temporarily deeper(context.models_running, context.models_running + 1);
  const Temporarily outside_calls(context.calls, {});
  const Temporarily sampling(context.may_sample, true);
  context.homes[key] = &home;
  try {
    for (const ir::Routine& statement : routine.statements) execute({model.routine, &statement}, home, context);
  } catch (...) {
    context.homes.erase(key);  // or the next call would look like one from inside
    throw;
  }
  return context.fits[key] = std::make_shared<FittedModel>(
             arguments.span ? std::string(arguments.span.text()) : routine.name, home, context);
}

std::vector<Variable> declared_variables(Home& home, Context& context) {
  std::vector<Variable> variables;
  for (const Binding* each : home.bindings()) {
    const Binding& binding = *each;
    const std::string& name = context.names.text(binding.name);
    const auto* model = binding.value.object<ModelFit>();
    if (model && model->name == name) {
      for (const Variable& inner : declared_variables(*context.homes.at(model->scope), context))
        variables.push_back({model->name + "." + inner.name, inner.value});
    }
    if (binding.role != Binding::Role::unknown) continue;
    const Value value = binding.so_far();
    if (!value.record()) variables.push_back({name, value});
    for (std::size_t k = 0; value.record() && k < value.record()->names.size(); ++k) {
      variables.push_back({name + "_" + value.record()->names[k], value.record()->values[k]});
    }
  }
  return variables;
}

}  // namespace bmod
