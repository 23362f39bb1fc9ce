#include "runtime/plot/subject.hpp"

#include <algorithm>

#include "lang/base/text.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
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

}  // namespace

Subject Subject::element(std::size_t position) const {
  const Expr one = narrow(values.data, {static_cast<std::uint32_t>(position)});
  return {element_name(name, values.shape, position), span, {one, {}, values.element}, posterior};
}

Subject subject_of(Inference& inference, const Value& value, std::string name, Span span,
                   const Viewpoint& viewpoint) try {
  std::ranges::replace_if(
      name, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  if (value.record() && value.record()->rows() && value.known()) {
    throw Error("`{}` is a table, which cannot be plotted whole", name).hint("plot one of its columns");
  }
  if (const auto* given = value.object<Distribution>(); given && given->dist.is_improper()) {
    throw Error("`{}` is improper, so it has no density to plot", name).hint("leave it out, or use a proper prior");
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

std::vector<Subject> PlotCall::subjects() const {
  std::vector<Subject> all;
  for (const Argument* argument : options.rest()) {
    all.push_back(
        subject_of(inference(), argument->value, std::string(argument->span.text()), argument->span, viewpoint));
  }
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
