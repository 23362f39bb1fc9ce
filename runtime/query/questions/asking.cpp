#include "runtime/query/questions/asking.hpp"

#include "lang/graph/math.hpp"
#include "lang/values/operators.hpp"
#include "runtime/infer/diagnose/lost_mass.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

void check_solves(const QuestionCall& call, const Expr& e) {
  constexpr double negligible = 1e-6;
  const Expr failure = hidden_failure_in(e);
  if (!failure || takes_stand_in(call.inference)) return;
  const Provenance before = call.inference.provenance;
  const double chance = Posterior(call.inference, failure, viewpoint_of(call)).mean(failure, Purpose::search).value();
  call.inference.provenance = before;
  if (chance > negligible) cast_doubt(call.inference, solve_given_up({}));
}

}  // namespace

double probability_level(const Value& value, std::string_view what) {
  const double level = value.number(what);
  if (level > 0 && level < 1) return level;
  Error error("{} must lie between 0 and 1, but it is {}", what, written(level));
  throw level > 1 && level < 100 ? std::move(error).hint("write {} for {}%", written(level / 100), written(level))
                                 : error;
}

Expr level_of(const QuestionCall& call) {
  const Bound& arguments = call.arguments;
  if (!arguments.has("level")) return call.inference.settings.level;
  probability_level(arguments["level"], arguments.what("level"));
  return arguments.numbers("level").data;
}

std::array<double, 2> central_levels(const Expr& level) {
  const double tail = (1 - std::min(level.value(), 1.0)) / 2;
  return {tail, 1 - tail};
}

Basis basis_named(const std::string& name) {
  const std::vector<std::string> names{"posterior", "prior", "mle", "map", "mean"};
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error(R"(`using` is "mle", "map", "mean" or "prior", but it is "{}")", name);
  return static_cast<Basis>(found - names.begin());
}

Viewpoint viewpoint_of(const QuestionCall& call) {
  Viewpoint viewpoint{basis_named(call.arguments.string("using", "posterior"))};
  if (!call.given) return viewpoint;
  const Array given = truths(call.given->value, "what follows `|`");
  refuse_missing(given, "the condition", call.given->span);
  viewpoint.given = given.element == Element::boolean ? given.data : equal(given.data, 1);
  viewpoint.given_span = call.given->span;
  return viewpoint;
}

Array quantity(const QuestionCall& call, std::string_view parameter, bool may_be_text) {
  const Bound& arguments = call.arguments;
  if (arguments[parameter].describe() == "a distribution") {
    throw Error("`{}` asks about unknowns, but this is a distribution", arguments.callee())
        .hint("draw an unknown from it with `~`, or use its own .mean, .sd, .cdf(x) and .quantile(q)")
        .at(arguments.find(parameter)->span);
  }
  Array array = may_be_text ? arguments.array(parameter) : arguments.numbers(parameter);
  if (!array.data.known()) refuse_missing(array, arguments.what(parameter), arguments.find(parameter)->span);
  check_solves(call, array.data);
  return array;
}

Array shaped_like(const Array& like, Expr values, Element element) {
  Shape shape = like.shape;
  if (values.size() != like.data.size()) shape.emplace_back(values.size() / like.data.size());
  return {std::move(values), std::move(shape), element};
}

}  // namespace bmod
