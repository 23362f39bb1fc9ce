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
  FittedModel(const ModelCall& call, Home& home, Context& context)
      : script(call.script), shown(call.shown), home_(home), context_(context) {
    name = call.name;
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

  const std::string script;
  const std::vector<std::string> shown;

 private:
  Home& home_;
  Context& context_;
};

void add_variables(const std::string& name, const Value& value, std::vector<Variable>& variables) {
  if (!value.record()) variables.push_back({name, value});
  for (std::size_t k = 0; value.record() && k < value.record()->names.size(); ++k)
    variables.push_back({name + "_" + value.record()->names[k], value.record()->values[k]});
}

std::vector<Variable> shown_variables(const FittedModel& model) {
  std::vector<Variable> variables;
  for (const std::string& name : model.shown) add_variables(name, *model.field(name), variables);
  std::erase_if(variables, [](const Variable& variable) { return variable.value.known(); });
  for (Variable& variable : variables) variable.value = variable.value.array(variable.name);
  return variables;
}

// A loop over one call looks like a simulation study, and would have the same data at every pass. A question may read
// its argument twice.
void warn_if_repeated(const ModelCall& call, const Span& place, Context& context) {
  const auto calls = context.sampling_fits.find(call.key);
  if (calls == context.sampling_fits.end() || (++calls->second[place.begin] < 3 && context.may_sample)) return;
  warn(context.inference,
       {fmt::format("`{}` draws its data once: every call with these arguments is the same fit", call.name),
        "for fresh data at each pass, give the model the index of the loop as one more argument", place});
}

}  // namespace

Value run_model(const ModelCall& call, Context& context) {
  const Key key = call.key;
  if (const auto found = context.fits.find(key); found != context.fits.end()) return found->second;
  if (context.calls.is_on_numbers || context.models_running == limits::nesting)
    throw Error("a model cannot be fitted inside a simulator, or inside {} other models", limits::nesting);

  Home& home = context.lasting_homes.emplace_back(&call.outside, key, true);
  for (const Binding& argument : call.arguments) home.bind(argument);
  const Temporarily provenance(context.inference.provenance, context.inference.provenance);
  const Temporarily running(context.inference.scope, key);
  const Temporarily deeper(context.models_running, context.models_running + 1);
  const Temporarily outside_calls(context.calls, {});
  const Temporarily sampling(context.may_sample, true);
  context.homes[key] = &home;
  try {
    for (const auto& statement : call.statements) execute(statement, home, context);
  } catch (...) {
    context.homes.erase(key);  // or the next call would look like one from inside
    throw;
  }
  return context.fits[key] = std::make_shared<FittedModel>(call, home, context);
}

Value fit_model(const Closure& model, const Arguments& arguments) {
  Context& context = model.context;
  const ir::Routine& routine = *model.routine;
  if (context.trace) throw Untraceable{};
  Frame parameters(context, model.home, routine.slots);
  model.bind_parameters(arguments, parameters);
  const bool is_rerun = context.prediction != nullptr;
  const AsFitted as_fitted(context);
  ModelCall call{arguments.span ? std::string(arguments.span.text()) : routine.name,
                 combine(model.home.key, key_of(routine.name)), model.home};
  for (std::size_t k = 0; k < routine.parameters.size(); ++k) {
    if (!parameters[k].known())
      throw Error("the arguments of a model must be known, but `{}` depends on an unknown",
                  routine.parameters[k].label());
    call.key = combine(call.key, key_of_value(parameters[k]));
    call.arguments.push_back(
        {routine.parameter_names[k], Binding::Role::definition, parameters[k], routine.parameters[k].span()});
  }
  if (context.homes.contains(call.key) && !context.fits.contains(call.key))
    throw Error("the model `{}` calls itself with the same arguments", routine.name);
  for (const ir::Routine& statement : routine.statements) call.statements.emplace_back(model.routine, &statement);
  const std::size_t samples = context.samples;
  Value fit = run_model(call, context);
  if (context.samples > samples) context.sampling_fits.try_emplace(call.key);
  if (!is_rerun) warn_if_repeated(call, arguments.span, context);
  return fit;
}

std::optional<std::string> script_of_model(const Value& value) {
  const auto* model = value.object<FittedModel>();
  return model && !model->script.empty() ? std::optional(model->script) : std::nullopt;
}

std::vector<Variable> declared_variables(Home& home, Context& context) {
  const auto fit = context.fits.find(home.key);
  if (fit != context.fits.end() && script_of_model(fit->second))
    return shown_variables(*fit->second.object<FittedModel>());
  std::vector<Variable> variables;
  for (const Binding* each : home.bindings()) {
    const Binding& binding = *each;
    const std::string& name = context.names.text(binding.name);
    const auto* model = binding.value.object<ModelFit>();
    if (model && model->name == name) {
      for (const Variable& inner : declared_variables(*context.homes.at(model->scope), context))
        variables.push_back({model->name + "." + inner.name, inner.value});
    }
    if (binding.role == Binding::Role::unknown) add_variables(name, binding.so_far(), variables);
  }
  return variables;
}

}  // namespace bmod
