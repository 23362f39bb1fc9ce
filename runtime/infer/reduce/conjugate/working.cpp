#include "runtime/infer/reduce/conjugate/working.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/parametric.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::size_t most_shown = 8;

std::string show_list(std::size_t count, const std::function<std::string(std::size_t)>& item) {
  std::string text = "[";
  for (std::size_t i = 0; i < std::min(count, most_shown); ++i) text += (i > 0 ? ", " : "") + item(i);
  return text + (count > most_shown ? ", ...]" : "]");
}

// The length of a row, if the parameter is a matrix or has a vector for each member.
std::size_t row_length(const Dist& dist, const Expr& parameter) {
  return dist.support().kind == Support::Kind::covariance && parameter.size() == dist.width ? side_of(dist.width)
         : dist.width > 1                                                                   ? dist.width
                                                                                            : 0;
}

std::string family_text(const Dist& dist) {
  return dist.parts.size() == 1 ? fmt::format("{}({})", dist.name(), dist.parts[0].name()) : std::string(dist.name());
}

}  // namespace

std::string show(const Expr& numbers, std::size_t width) {
  if (!numbers.known()) return "?";
  if (numbers.size() == 1) {
    const bool is_count = numbers.range().whole && abs(numbers).value() < 1e15;
    return is_count ? fmt::format("{:.0f}", numbers.value() + 0.0) : fmt::format("{:.6g}", numbers.value());
  }
  if (width == 0 || width >= numbers.size())
    return show_list(numbers.size(), [&](std::size_t i) { return show(numbers.value(i)); });
  return show_list(numbers.size() / width, [&](std::size_t row) { return show(slice(numbers, row * width, width)); });
}

std::string show(const Dist& dist) {
  if (!dist.known()) return std::string(dist.name());
  std::string arguments = dist.parts.size() == 1 ? show(dist.parts[0]) : "";
  for (const std::string& name : dist.parameter_names()) {
    const Expr value = dist.parameter(name);
    if (!value || abs(value).is_all(infinity)) continue;
    arguments += fmt::format("{}{}={}", arguments.empty() ? "" : ", ", name, show(value, row_length(dist, value)));
  }
  return fmt::format("{}({})", dist.name(), arguments);
}

std::string show_sum(const Expr& prior, const Expr& added, std::size_t width) {
  return fmt::format("{} + {} = {}", show(prior, width), show(added, width), show(prior + added, width));
}

std::string likelihood_line(std::span<const Use> uses) {
  std::vector<std::string> sources;
  std::size_t count = 0;
  for (const Use& use : uses) {
    const Term& term = use.term;
    if (use.is_observation() && use.weight.range().high > 0) count += term.dist.count;
    const std::string source = use.is_observation() ? fmt::format("{} ~ {}", term.name, family_text(term.dist))
                               : use.is_marginal    ? fmt::format("what is left when `{}` is integrated out", term.name)
                                                    : "a formula for the density";
    if (sources.size() <= most_shown && std::ranges::find(sources, source) == sources.end()) sources.push_back(source);
  }
  if (sources.size() > most_shown) sources = {sources[0], sources[1], "others"};
  return fmt::format("likelihood: {}{}", listed(sources),
                     count == 0 ? "" : fmt::format(", {} observation{}", count, count == 1 ? "" : "s"));
}

void conclude(Ledger& ledger, std::size_t k, std::vector<Use> uses, const Dist& posterior, const Expr& log_marginal,
              UpdateLines update) {
  const Unknown& unknown = ledger.unknown(k);
  ledger.retire(ledger.uses_of(k));
  ledger.settle(k, posterior);
  if (log_marginal) ledger.add_marginal(log_marginal, unknown);
  ledger.explain([unknown, posterior, uses = std::move(uses), update = std::move(update),
                  given = ledger.names_in(posterior.expressions())] {
    std::vector lines{fmt::format("prior: {} ~ {}", unknown.name, show(unknown.prior)), likelihood_line(uses)};
    update(lines, !given.empty());
    lines.push_back(
        fmt::format("posterior{}: {} ~ {}", given.empty() ? "" : " given " + given, unknown.name, show(posterior)));
    return lines;
  });
}

}  // namespace bmod::conjugate
