#include "runtime/script/natives.hpp"

#include <algorithm>
#include <array>

#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/futures.hpp"
#include "runtime/script/predict/sides.hpp"
#include "runtime/script/regression.hpp"
#include "runtime/script/with.hpp"
#include "stdlib/regression/expansion.hpp"

namespace bmod {
namespace {

Value read_form(const ir::Node& call, Frame& frame) {
  Arguments arguments = evaluate_arguments(call.arguments(), call.span(), frame);
  for (Argument& argument : arguments.list) argument.value = side_of(argument.value, Side::now);
  const Bound bound = arguments.bind(read_signature);
  Context& context = frame.context;
  const ReadOptions options = read_options(bound);
  const std::string path = bound.string("path");
  return context.inputs.read(context.path_to_read(path, call.span()), path, options, context.inference.warnings);
}

constexpr std::array forms{
    SpecialForm{"next(y, n=, ...)",
                "One future observation like those of y, or n of them. After an autoregression it forecasts, with any "
                "covariates given by name: next(y, 2, x=[4, 5]).",
                next_observation},
    SpecialForm{"predict(y, ...)", "y drawn again, with the named known values replaced: predict(y, x=[1, 2]).",
                prediction},
    SpecialForm{read_signature, read_help, read_form, "Files"},
    SpecialForm{"with(table, ...)", "The table with columns replaced or added, by name or in a record: with(d, x=0).",
                with_form, "Files"},
    SpecialForm{regression::signature,
                "A model from a formula in R's notation. The families are normal, student, lognormal, gamma, weibull, "
                "beta, bernoulli, binomial, poisson, negative_binomial, zero_inflated_poisson and its kin, ordinal and "
                "categorical. `explain` prints it as a script.",
                regression_form, "Regression"},
    SpecialForm{design_signature, "The matrix of a formula's fixed terms, coded and named as in R.", design_form,
                "Regression"},
};

template <typename Row, typename Name>
const Row* row_named(std::span<const Row> table, std::string_view name, Name name_of_row) {
  const auto found = std::ranges::find(table, name, name_of_row);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

std::span<const SpecialForm> form_table() { return forms; }

const Native& Natives::look_up(ir::Name name, const ir::NameTable& names) {
  if (name >= by_name_.size()) by_name_.resize(name + 1);
  const std::string& text = names.text(name);
  by_name_[name] = std::make_unique<Native>(
      Native{find_builtin(text), row_named(distribution_table(), text, &DistributionEntry::name), find_question(text),
             row_named(form_table(), text, &SpecialForm::name)});
  return *by_name_[name];
}

std::vector<std::string> native_names() {
  std::vector<std::string> names;
  for (const DistributionEntry& entry : distribution_table()) names.emplace_back(entry.name);
  for (const Question& question : question_table()) names.emplace_back(question.name());
  for (const Builtin& builtin : builtin_table()) names.emplace_back(builtin.name());
  for (const SpecialForm& form : forms) names.emplace_back(form.name());
  return names;
}

}  // namespace bmod
