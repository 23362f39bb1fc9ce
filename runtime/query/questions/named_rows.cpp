#include "runtime/query/questions/named_rows.hpp"

#include "lang/syntax/parser.hpp"
#include "lang/values/index_set.hpp"
#include "runtime/query/questions/asking.hpp"

namespace bmod {
namespace {

// `[a, b]` as it was written gives its items their own names.
std::vector<Variable> items_of(const Argument& list) {
  const std::string_view text = list.span.text();
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  const Source source{"", std::string(text)};
  const Expression written_list = parse_whole(source)[0].parts[0];
  if (written_list.kind != Expression::Kind::list) return {};
  std::vector<Variable> items;
  const IndexSet values(list.value);
  for (const Expression& item : written_list.operands)
    items.push_back({std::string(item.span.text()), values[items.size()]});
  return items;
}

std::vector<Variable> variables_in(const QuestionCall& call, const Argument& argument, bool is_alone) {
  std::vector<Variable> variables;
  if (const auto* model = argument.value.object<ModelFit>()) {
    variables = call.inference.variables(model->scope);
    for (Variable& variable : variables)
      variable.name.insert(0, is_alone ? "" : fmt::format("{}.", argument.span.text()));
  } else if (const Record* fields = argument.value.record()) {
    for (std::size_t k = 0; k < fields->names.size(); ++k) variables.push_back({fields->names[k], fields->values[k]});
  } else if (variables = items_of(argument); variables.empty()) {
    Arguments own;
    own.list = {{argument.value, "", argument.span}};
    const std::string signature = fmt::format("{}(e)", call.arguments.callee());
    variables.push_back(
        {std::string(argument.span.text()), quantity({call.inference, own.bind(signature), call.given}, "e")});
  }
  return variables;
}

}  // namespace

NamedRows named_rows(const QuestionCall& call, std::span<const Argument* const> arguments) {
  std::vector<Variable> variables;
  if (arguments.empty()) variables = call.inference.variables(call.inference.scope);
  for (const Argument* argument : arguments)
    std::ranges::move(variables_in(call, *argument, arguments.size() == 1), std::back_inserter(variables));
  NamedRows rows;
  for (const Variable& variable : variables) {
    const Array array = variable.value.array(fmt::format("`{}`", variable.name));
    if (array.element == Element::text || array.data.size() == 0) continue;
    rows.groups.push_back(array.data);
    for (std::size_t i = 0; i < array.data.size(); ++i) rows.names.push_back(variable.name + subscript(array.shape, i));
  }
  return rows;
}

std::vector<const Argument*> expressions_asked(const Bound& arguments) {
  std::vector<const Argument*> all(arguments.rest().begin(), arguments.rest().end());
  if (arguments.has("e")) all.insert(all.begin(), arguments.find("e"));
  return all;
}

}  // namespace bmod
