#include "runtime/script/natives.hpp"

#include <algorithm>
#include <array>

#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/futures.hpp"

namespace bmod {
namespace {

Value read_form(const Expression& call, Scope& scope) {
  const Arguments arguments = evaluate_arguments(call, scope);
  const Bound bound = arguments.bind(read_signature);
  Context& context = scope.context;
  const ReadOptions options = read_options(bound, context.inference.settings.threads);
  const std::string path = bound.string("path");
  return context.inputs.read(context.path_to_read(path, call.span), path, options, context.inference.warnings);
}

constexpr std::array forms{
    SpecialForm{"next(y, n=)",
                "One future observation like those of y, or n of them. After an autoregression it forecasts.",
                next_observation},
    SpecialForm{"predict(y, ...)", "y drawn again, with the named known values replaced: predict(y, x=[1, 2]).",
                prediction},
    SpecialForm{read_signature, read_help, read_form},
};

template <typename Row, typename Name>
const Row* row_named(std::span<const Row> table, std::string_view name, Name name_of_row) {
  const auto found = std::ranges::find(table, name, name_of_row);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

std::span<const SpecialForm> form_table() { return forms; }

Native Natives::find(Symbol name) {
  if (name.id() >= by_id_.size()) by_id_.resize(name.id() + 1);
  std::optional<Native>& native = by_id_[name.id()];
  if (!native) {
    const std::string& text = name.text();
    native = {find_builtin(text), row_named(distribution_table(), text, &DistributionEntry::name), find_question(text),
              row_named(form_table(), text, &SpecialForm::name)};
  }
  return *native;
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
