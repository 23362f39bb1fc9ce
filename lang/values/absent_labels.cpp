#include "lang/values/absent_labels.hpp"

#include <algorithm>

#include "lang/base/text.hpp"

namespace bmod {
namespace {

const Array* known_texts(const Value& value) {
  const Array* array = value.boxed_array();
  return array && array->element == Element::text && array->data.known() ? array : nullptr;
}

// What `==` or `in` looks for. Texts that are themselves data are no slip of the pen.
std::span<const double> labels_sought(Operator op, const Value& value) {
  if (const Scalar* single = value.scalar(); single && single->element == Element::text) return {&single->value, 1};
  const Array* set = op == Operator::member ? known_texts(value) : nullptr;
  return set && !set->why_text ? set->data.values() : std::span<const double>();
}

Diagnostic never_occurs(double label, const Array& column) {
  std::vector<std::string> texts;
  for (const double code : column.why_text ? std::span(column.why_text->labels) : column.data.values()) {
    if (!is_missing(code)) texts.push_back(text_of(code));
  }
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  const std::optional<std::string> near = nearest_name(text_of(label), texts);
  for (std::string& text : texts) text = fmt::format("\"{}\"", text);
  return {fmt::format("{} never occurs in {}", written(label, Element::text),
                      column.why_text ? column.why_text->place : "the texts that it is compared with"),
          near ? fmt::format("did you mean \"{}\"?", *near) : "the labels are " + listed(texts)};
}

}  // namespace

std::optional<Diagnostic> doubt_about_comparison(Operator op, const Value& left, const Value& right, bool is_written) {
  if (op != Operator::equal && op != Operator::not_equal && op != Operator::member) return std::nullopt;
  const bool label_is_first = op != Operator::member && left.scalar();
  const Array* column = known_texts(label_is_first ? right : left);
  if (!column || (!column->why_text && (!is_written || all_missing(column->data)))) return std::nullopt;
  const auto is_absent = [&](double label) {
    if (is_missing(label) || (column->why_text && std::ranges::binary_search(column->why_text->labels, label)))
      return false;
    return std::ranges::find(column->data.values(), label) == column->data.values().end();
  };
  const std::span<const double> labels = labels_sought(op, label_is_first ? left : right);
  const auto absent = std::ranges::find_if(labels, is_absent);
  // A computed set, such as the levels of another file, may well hold more than is needed.
  if (absent == labels.end() || (!is_written && !std::ranges::all_of(labels, is_absent))) return std::nullopt;
  return never_occurs(*absent, *column);
}

}  // namespace bmod
