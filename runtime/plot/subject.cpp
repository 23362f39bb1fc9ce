#include "runtime/plot/subject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lang/base/text.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/query/questions/asking.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {
namespace {

// `theta[2]`, but `(a + b)[2]`.
std::string element_name(const std::string& name, const Shape& shape, std::size_t position) {
  const bool needs_brackets = !shape.empty() && name.find(' ') < name.find_first_of("([");
  return (needs_brackets ? "(" + name + ")" : name) + subscript(shape, position);
}

void find_observed(const Expr& data, std::span<double> found) {
  if (data.known()) {
    std::ranges::copy(data.values(), found.begin());
  } else if (data.size() > 1) {
    const std::size_t half = data.size() / 2;
    find_observed(narrow(data, consecutive(half)), found.first(half));
    find_observed(narrow(data, consecutive(data.size() - half, half)), found.subspan(half));
  }
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_space = c == ' ' || c == '\n' || c == '\r' || c == '\t';
    if (!is_space || (!line.empty() && line.back() != ' ')) line += is_space ? ' ' : c;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

}  // namespace

Subject Subject::element(std::size_t position) const {
  const Expr one = narrow(values.data, {static_cast<std::uint32_t>(position)});
  Subject own{element_name(name, values.shape, position), span, {one, {}, values.element}, posterior};
  if (!label.empty()) own.label = label + subscript(values.shape, position);
  if (!element_labels.empty()) own.label = element_labels[position];
  return own;
}

std::string Subject::short_label(std::size_t position) const {
  if (!element_labels.empty() || std::ranges::none_of(values.shape, &Axis::is_text)) return element(position).shown();
  std::vector<std::string> parts;
  for (auto axis = values.shape.rbegin(); axis != values.shape.rend(); position /= axis++->length())
    parts.insert(parts.begin(), label_of(axis->label(position % axis->length()), axis->element()));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Subject Subject::only(const Index& positions) const {
  Subject some = *this;
  some.values = {narrow(values.data, positions), {Axis(positions.size())}, values.element};
  if (values.shape.size() == 1)
    some.values.shape[0] = Axis(picked(values.shape[0].labels(), positions), values.shape[0].element());
  if (!element_labels.empty()) some.element_labels = picked(element_labels, positions);
  return some;
}

Subject subject_of(Inference& inference, const Value& value, std::string name, Span span,
                   const Viewpoint& viewpoint) try {
  name = on_one_line(name);
  if (value.record() && value.record()->rows() && value.known()) {
    throw Error("`{}` is a table, which cannot be plotted whole", name).hint("plot one of its columns");
  }
  if (const auto* given = value.object<Distribution>(); given && given->dist.is_improper()) {
    throw Error("`{}` is improper, so it has no density to plot", name).hint("leave it out, or use a proper prior");
  }
  if (value.object<Function>()) {
    throw Error("`{}` is a function, which this kind of plot cannot draw", name)
        .hint("for its curve, leave out `kind=` and say where to draw it, as in xlim=[0, 1]");
  }
  const std::optional<Belief> belief =
      value.known() && !value.object() ? std::nullopt : belief_about(inference, value, viewpoint);
  Subject subject{name, span, belief ? belief->quantity : value.array("what `plot` draws")};
  if (belief) subject.posterior = belief->posterior;
  if (subject.size() == 0) throw Error("`{}` is empty, so there is nothing to plot", name);
  return subject;
} catch (Error& error) {
  throw std::move(error).at(span);
}

std::vector<Subject> elements_of(std::span<const Subject> subjects, std::size_t most, Figure& figure) {
  std::vector<Subject> elements;
  std::size_t total = 0;
  for (const Subject& subject : subjects) {
    total += subject.size();
    for (std::size_t i = 0; i < subject.size() && elements.size() < most; ++i) elements.push_back(subject.element(i));
  }
  if (total > most) figure.notes.push_back(fmt::format("Only the first {} of {} elements are shown.", most, total));
  return elements;
}

std::vector<double> observed_values(const Expr& data) {
  std::vector<double> found(data.size(), not_a_number);
  find_observed(data, found);
  return found;
}

std::string label_of(double value, Element element) {
  return element == Element::text && !is_missing(value) ? text_of(value) : written(value, element);
}

std::string shared_title(std::span<const Subject> subjects) {
  std::vector<const Subject*> varying;
  for (const Subject& subject : subjects) {
    if (subject.posterior || subject.size() > 1) varying.push_back(&subject);
  }
  if (varying.size() == 1) return varying[0]->shown();
  std::vector<std::string> names;
  for (const Subject& subject : subjects) {
    if (!varying.empty() && std::ranges::count(varying, &subject) == 0) continue;
    std::string name = subject.name;
    if ((name.starts_with("prior(") || name.starts_with("posterior(")) && name.ends_with(')'))
      name = name.substr(name.find('(') + 1, name.size() - name.find('(') - 2);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<std::string> item_names(const Argument& list, std::size_t count) {
  const std::string text = on_one_line(list.span.text());
  std::vector<std::string> names;
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0, first = 1; text.starts_with('[') && i < text.size(); ++i) {
    if (text[i] == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    depth += text[i] == '(' || text[i] == '[' || text[i] == '{';
    depth -= text[i] == ')' || text[i] == ']' || text[i] == '}';
    if (depth > 1 || (depth == 1 && text[i] != ',')) continue;
    names.push_back(on_one_line(text.substr(first, i - first)));
    first = i + 1;
  }
  if (names.size() == count) return names;
  names.clear();
  for (std::size_t k = 1; k <= count; ++k) names.push_back(fmt::format("{}[{}]", text, k));
  return names;
}

std::string applied_name(std::string_view function, std::string_view argument) {
  const std::size_t arrow = function.find("=>");
  if (arrow < function.find('(', 1)) return on_one_line(function.substr(arrow + 2));
  return argument.empty() ? on_one_line(function) : fmt::format("{}({})", on_one_line(function), argument);
}

bool PlotCall::flag(std::string_view option, bool otherwise) const try {
  return options.has(option) ? options[option].truth(options.what(option)) : otherwise;
} catch (Error& error) {
  throw std::move(error).at(options.find(option)->span);
}

std::vector<double> PlotCall::levels(std::size_t most) const try {
  if (!options.has("level")) return {inference().settings.level};
  const Expr given = options.numbers("level").data;
  if (!given.known() || given.size() == 0 || given.size() > most)
    throw Error("`level` of this plot takes {}", most == 1 ? "one number" : fmt::format("1 to {} numbers", most));
  std::vector<double> all;
  for (const double each : given.values()) all.push_back(probability_level(each, options.what("level")));
  std::ranges::sort(all, std::greater());
  return all;
} catch (Error& error) {
  throw std::move(error).at(options.find("level")->span);
}

std::vector<std::string> PlotCall::labels(std::size_t count, std::string_view thing) const {
  if (!options.has("labels")) return {};
  const Array given = options.array("labels");
  if (!given.data.known()) throw Error("`labels` must be known").at(options.find("labels")->span);
  if (given.data.size() != count) {
    throw Error("`labels` needs one text for each {}, so {}, but it has {}", thing, count, given.data.size())
        .at(options.find("labels")->span);
  }
  std::vector<std::string> all;
  for (const double each : given.data.values()) all.push_back(label_of(each, given.element));
  return all;
}

std::vector<Subject> PlotCall::subjects() const {
  std::vector<Subject> all;
  for (const Argument* argument : options.rest()) {
    all.push_back(
        subject_of(inference(), argument->value, std::string(argument->span.text()), argument->span, viewpoint));
  }
  if (!options.has("labels")) return all;
  if (all.size() == 1 && all[0].size() > 1 && options.array("labels").data.size() > 1) {
    all[0].element_labels = labels(all[0].size(), fmt::format("element of `{}`", all[0].name));
    return all;
  }
  const std::vector<std::string> given = labels(all.size(), "expression");
  for (std::size_t k = 0; k < all.size(); ++k) all[k].label = given[k];
  return all;
}

std::vector<Subject> PlotCall::numeric_subjects(std::string_view kind) const {
  std::vector<Subject> all = subjects();
  for (const Subject& subject : all) {
    if (subject.values.element != Element::text) continue;
    throw Error("a {} plot needs numbers, but `{}` is text", kind, subject.name)
        .hint("`plot {}` shows how likely each text is", subject.name)
        .at(subject.span);
  }
  return all;
}

std::vector<Subject> PlotCall::uncertain_subjects(std::string_view kind) const {
  std::vector<Subject> all = numeric_subjects(kind);
  for (const Subject& subject : all) {
    if (!subject.posterior)
      throw Error("a {} plot needs unknowns, but `{}` is known", kind, subject.name).at(subject.span);
  }
  return all;
}

const Argument& PlotCall::only_argument(std::string_view kind) const {
  if (options.rest().size() == 1) return *options.rest()[0];
  throw Error("kind=\"{}\" takes one expression", kind).hint("write a `plot` for each").at(options.rest()[1]->span);
}

}  // namespace bmod
