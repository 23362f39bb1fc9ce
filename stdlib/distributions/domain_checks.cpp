// Refuses a parameter that is out of range, or that is an unknown whose prior lets it be.
#include <algorithm>
#include <cmath>

#include "lang/graph/triangles.hpp"
#include "stdlib/distributions/reading.hpp"

namespace bmod {
namespace {

struct Subject {
  std::string_view callee;
  const Parameter& parameter;
  const Argument& argument;

  std::string what() const { return fmt::format("`{}` of `{}`", parameter.name, callee); }
  std::string written_as() const {
    return argument.span ? std::string(argument.span.text()) : std::string(parameter.name);
  }
};

// Beyond 2^53 a double cannot count one more trial, so sums over the counts go wrong.
bool is_uncountable(const Parameter& parameter, double x) {
  return parameter.domain == Domain::count && x > largest_count;
}

void check_each_number(const Subject& subject, const Array& array) {
  const DomainRule& rule = rule_of(subject.parameter.domain);
  const std::span<const double> values = array.data.values();
  // Whether a missing value matters depends on the observation that goes with it.
  const auto bad = std::ranges::find_if(
      values, [&](double x) { return (!rule.allows(x) && !is_missing(x)) || is_uncountable(subject.parameter, x); });
  if (bad == values.end()) return;
  const std::string place = array.shape.empty() ? "it" : "element " + subscript(array.shape, bad - values.begin());
  if (rule.allows(*bad)) {
    throw Error("{} must be at most 2^53, the limit of a count, but {} is {}", subject.what(), place, written(*bad))
        .hint("for so many trials, use a Poisson or a continuous distribution");
  }
  Error error("{} must be {}, but {} is {}", subject.what(), rule.text, place, written(*bad));
  if (subject.parameter.domain == Domain::probability && *bad > 1 && *bad <= 100) {
    throw std::move(error).hint("if that is a percentage, write {}", written(*bad / 100));
  }
  if (subject.callee == "Uniform" && std::isinf(*bad)) {
    throw std::move(error).hint("for an even density without a bound, write Flat(lower, upper)");
  }
  throw error;
}

Error wrong_as_a_whole(const Subject& subject, const Expr& value, const std::string& place) {
  const std::string what = subject.what();
  switch (subject.parameter.domain) {
    case Domain::simplex: {
      const bool takes_weights = subject.callee == "Categorical" || subject.callee == "Choice";
      return Error("{} must sum to 1, but {} sums to {}", what, place, written(sum(value).value()))
          .hint("{}", takes_weights ? "for weights that need not sum to 1, write `weights=`"
                                    : "divide the weights by their sum");
    }
    case Domain::weights:
    case Domain::logits: return Error("{} must give some outcome a chance, but {} gives none", what, place);
    case Domain::covariance:
      return Error("{} must be a symmetric, positive definite matrix, but {} is not", what, place)
          .hint("if it is only singular to rounding, add 1e-9 * identity({})", side_of(value.size()));
    case Domain::cholesky:
      return Error("{} must be lower triangular with a positive diagonal, but {} is not", what, place)
          .hint("cholesky(cov) gives such a factor");
    default: return Error("{} must be increasing, but {} is not", what, place);
  }
}

void check_each_member(const Subject& subject, const Array& array) {
  const std::size_t axes = subject.parameter.axes();
  if (axes == 0 || array.shape.size() < axes || array.data.size() == 0) return;
  const std::size_t n = array.shape.back().length(), width = subject.parameter.width(n);
  const Expr valid = holds(subject.parameter.domain, array.data, n);
  const std::size_t member = std::ranges::find(valid.values(), 0.0) - valid.values().begin();
  if (member == valid.size()) return;
  const Shape members = without_last(array.shape, axes);
  throw wrong_as_a_whole(subject, row(array.data, width, member),
                         members.empty() ? "it" : "row " + subscript(members, member));
}

std::string better_prior(const DomainRule& rule) {
  if (rule.range.whole)
    return "a discrete prior, such as DiscreteUniform or Poisson, unless the arguments are in the wrong order";
  if (rule.range.high == 1) return "a prior such as Beta(1, 1) or Truncated(dist, 0, 1), or pass it through inv_logit";
  return "a half or truncated prior, such as HalfNormal(1) or Truncated(Normal(0, 1), lower=0)";
}

void check_unknown(const Subject& subject, const Expr& data) {
  const Expr& source = data->kind == Kind::gather ? data.arg(0) : data;
  const DomainRule& rule = rule_of(subject.parameter.domain);
  const Range range = data.range();
  if (source->kind != Kind::unknown || range.whole) return;
  if (!rule.range.whole && range.low >= rule.range.low && range.high <= rule.range.high) return;
  const std::string name = subject.written_as();
  const std::string forbidden = rule.range.whole             ? "fractions"
                                : range.low < rule.range.low ? "negative values"
                                                             : "values above " + written(rule.range.high);
  throw Error("{} must be {}, but the prior of `{}` allows {}", subject.what(), rule.text, name, forbidden)
      .hint("give `{}` {}", name, better_prior(rule));
}

void check_triangles(const Subject& subject, const Array& array) {
  if (subject.parameter.axes() != 2) return;
  const std::size_t n = array.shape.back().length();
  const bool is_factor = subject.parameter.domain == Domain::cholesky;
  const std::optional<std::size_t> cell = (is_factor ? cell_above_diagonal : asymmetric_cell)(array.data, n);
  if (!cell) return;
  if (is_factor) {
    throw Error("{} must be lower triangular, but element {} is not 0", subject.what(), subscript(array.shape, *cell))
        .hint("cholesky(cov) gives such a factor");
  }
  const std::size_t mirror = *cell - *cell % (n * n) + *cell % n * n + *cell / n % n;
  throw Error("{} must be symmetric, but elements {} and {} differ", subject.what(), subscript(array.shape, *cell),
              subscript(array.shape, mirror));
}

void check_axes(const Subject& subject, const Array& array) {
  const Domain domain = subject.parameter.domain;
  const std::size_t axes = subject.parameter.axes(), given = array.shape.size();
  const auto wrong = [&](std::string_view wanted) {
    return Error("{} must be {}, but it has {}", subject.what(), wanted, describe(array.shape));
  };
  if (axes == 2 && (given < 2 || array.shape[given - 2].length() != array.shape.back().length()))
    throw wrong("a square matrix");
  if (is_interval(domain) && (given == 0 || array.shape.back().length() != 2)) throw wrong("[low, high]");
  const bool number_stretches = domain == Domain::reals || domain == Domain::positives;
  if (axes == 1 && given == 0 && !number_stretches) throw wrong("a vector");
  if (domain == Domain::labels && given != 1) throw wrong("a vector");
  if (domain == Domain::dimension && given != 0) throw wrong("one number");
  if (axes == 1 && given > 0 && domain != Domain::reals && array.shape.back().length() == 0)
    throw wrong("a vector with something in it");
  if ((domain == Domain::labels || domain == Domain::dimension) &&
      (!array.data.known() || is_missing(array.data.value()))) {
    throw Error("{} must be known", subject.what());
  }
}

}  // namespace

Array checked_parameter(std::string_view callee, const Parameter& parameter, const Argument& argument) {
  const DomainRule& rule = rule_of(parameter.domain);
  if (const Scalar* plain = argument.value.scalar(); plain && rule.axes == 0 && plain->element != Element::text &&
                                                     rule.allows(plain->value) &&
                                                     !is_uncountable(parameter, plain->value)) {
    return {plain->value};
  }
  const Subject subject{callee, parameter, argument};
  if (argument.value.object<Distribution>()) {
    throw Error("{} must be a number or an unknown, but it is a distribution", subject.what())
        .hint("declare an unknown, as in `u ~ {}`, and pass `u`", subject.written_as())
        .at(argument.span);
  }
  try {
    const bool takes_texts = parameter.domain == Domain::labels || parameter.domain == Domain::outcomes;
    Array array = takes_texts ? argument.value.array(subject.what()) : argument.value.numbers(subject.what());
    if (rule.range.whole) array.data = snapped_to_whole(array.data);
    check_axes(subject, array);
    if (array.data.known()) {
      check_each_number(subject, array);
      check_each_member(subject, array);
    } else {
      check_unknown(subject, array.data);
      check_triangles(subject, array);
    }
    return array;
  } catch (Error& error) {
    throw std::move(error).at(argument.span);
  }
}

}  // namespace bmod
