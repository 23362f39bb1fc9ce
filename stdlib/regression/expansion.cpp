#include "stdlib/regression/expansion.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/levels.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/regression/design.hpp"
#include "stdlib/regression/families.hpp"
#include "stdlib/regression/predictor.hpp"

namespace bmod::regression {
namespace {

const Record& record_argument(const Bound& call, std::string_view parameter) {
  static const Record none;
  if (call.has(parameter) && !call[parameter].record()) throw wrong_argument(call, parameter, "a record");
  return call.has(parameter) ? *call[parameter].record() : none;
}

template <typename Work>
auto pointing_at(const Bound& call, std::string_view parameter, Work work) try {
  return work();
} catch (Error& error) {
  throw std::move(error).at(call.has(parameter) ? call.find(parameter)->span : Span());
}

class Expander {
  using enum ResponseFamily::Values;

 public:
  Expander(const Request& request, Scope& scope)
      : request_(request),
        call_(request.call),
        family_(pointing_at(call_, "family", [&] { return family_named(call_.string("family", "normal")); })),
        link_(pointing_at(call_, "link", [&] { return link_named(call_.string("link"), family_); })),
        formula_(read_formula(request.formulas.at("formula"), scope.table())),
        workings_{scope, Script(record_argument(call_, "priors")), record_argument(call_, "base"),
                  *scope.table().rows()},
        script_(workings_.script) {}

  Expansion expand() {
    check_options();
    read_response();
    const std::string distribution = family_.values == ordered     ? write_ordinal()
                                     : family_.values == unordered ? write_categorical()
                                                                   : write_numbers();
    script_.line("observe y ~ {}{}", censored(distribution),
                 call_.has("weights") ? ", weights=" + workings_.weights_code : "");
    write_groupings(workings_);
    pointing_at(call_, "priors", [&] { script_.check_priors_used(); });
    for (const std::string& name : workings_.base.names) {
      if (!workings_.bases_used.contains(name))
        throw argument_error(call_, "base", fmt::format("names `{}`, which is no factor of the formula", name));
    }
    return {script_.text, script_.members};
  }

 private:
  void allow(std::string_view option, bool is_allowed) const {
    if (call_.has(option) && !is_allowed)
      throw argument_error(call_, option,
                           fmt::format("has no meaning for the {} family", call_.string("family", "normal")));
  }

  void check_options() {
    allow("trials", family_.values == successes);
    allow("levels", family_.values >= ordered || family_.values == binary);
    allow("scale", !family_.scale.empty());
    allow("zero", family_.is_zero_inflated);
    allow("censored", family_.values < ordered && family_.values != binary);
    if (family_.values == successes && !call_.has("trials"))
      throw Error("a binomial response needs `trials=`").hint("for one trial in each row, write family=\"bernoulli\"");
    for (const auto& [name, code] : request_.columns) {
      const Array values = complete_numbers(call_, name);
      if (values.shape.size() > 1 || (!values.shape.empty() && values.data.size() != workings_.rows))
        throw wrong_argument(call_, name, "a value for each row");
    }
    if (!call_.has("weights")) return;
    workings_.weights_code = request_.columns.at("weights");
    workings_.weights = call_.array("weights").data;
    if (!std::ranges::all_of(workings_.weights.values(), [](double w) { return w >= 0 && w < infinity; }))
      throw argument_error(call_, "weights", "must be finite, and 0 or more");
  }

  void read_response() {
    if (!formula_.response) throw Error("this formula has no response").hint("write \"y ~ x\"").at(formula_.text);
    const Variable& response = *formula_.response;
    std::string code = code_for(response, workings_.scope);
    y_ = workings_.scope.evaluate(code, response.span).array("the response");
    if (y_.shape.size() != 1 || y_.data.size() != workings_.rows)
      throw Error("the response must have one value for each row").at(response.span);
    const bool has_labels = family_.values == binary && (y_.element == Element::text || call_.has("levels"));
    if (has_labels || family_.values >= ordered) {
      read_levels();
    } else if (y_.element == Element::text) {
      if (y_.why_text) throw Error(*y_.why_text).at(response.span);
      throw Error("`{}` holds texts, but the {} family needs numbers", response.label, family_.name).at(response.span);
    }
    if (has_labels && levels_.size() != 2)
      throw Error("`{}` must have two levels, but it has {}", response.label, levels_.size()).at(response.span);
    if (has_labels) code += " == " + literal(levels_[1], y_.element);
    const bool is_categorical = family_.values >= ordered && (family_.values == unordered || link_.name != "logit");
    if (is_categorical && y_.element != Element::text) code = "text(" + code + ")";
    script_.line("y = {}", code);
    if (call_.has("trials")) script_.line("n = {}", request_.columns.at("trials"));
  }

  void read_levels() {
    const Variable& response = *formula_.response;
    levels_ = sorted_levels(y_);
    if (call_.has("levels")) {
      const Array given = call_.array("levels");
      if (given.shape.size() != 1 || given.element != y_.element || sorted_levels(given).size() != given.data.size())
        throw wrong_argument(call_, "levels",
                             fmt::format("the values of `{}` in their order, once each", response.label));
      for (const double level : levels_) {
        if (std::ranges::count(given.data.values(), level) == 0)
          throw argument_error(call_, "levels", "lacks " + written(level, y_.element));
      }
      levels_.assign(given.data.values().begin(), given.data.values().end());
    } else if (family_.values == ordered && y_.element == Element::text && !is_ranked(y_)) {
      throw Error("`{}` holds texts, whose order must be given", response.label)
          .hint("write levels={}, from the lowest to the highest", literals(levels_, y_.element))
          .at(response.span);
    }
    if (levels_.size() < 2) throw Error("`{}` must have two levels or more", response.label).at(response.span);
    if (levels_.size() > most_levels)
      throw Error("`{}` has {} levels, and the limit is {}", response.label, levels_.size(), most_levels)
          .at(response.span);
  }

  std::string level_label(std::size_t k) const {
    return y_.element == Element::text ? text_of(levels_[k]) : written(levels_[k], y_.element);
  }

  Expr total_offset(const Formula& formula) {
    Expr total = 0.0;
    for (const Variable& offset : formula.offsets) {
      const Array values = workings_.values_of(offset);
      if (values.element == Element::text) throw Error("an offset must hold numbers").at(offset.span);
      total = total + values.data;
    }
    return total;
  }

  // A response that does not vary says nothing of its units.
  double spread_of(const Expr& values) const {
    const double mean = workings_.mean_of(values), sd = std::sqrt(workings_.mean_of(square(values - mean)));
    return sd > 1e-14 * std::abs(mean) && sd < infinity ? sd : mean != 0 ? std::abs(mean) : 1;
  }

  Expr response_for_priors() const { return family_.values == logged ? log(y_.data) : y_.data; }

  Predictor predictor_of_mean() {
    const Expr y = response_for_priors(), offset = total_offset(formula_);
    if (link_.name == "identity") return {formula_, "", workings_.mean_of(y - offset), spread_of(y - offset)};
    const double mean = workings_.mean_of(y), centre = link_.of(mean > 0 ? mean : 1);
    Predictor predictor{formula_, "", centre - workings_.mean_of(offset)};
    if (link_.name == "inverse" || link_.name == "sqrt") predictor.spread = centre;
    if (link_.name == "log") predictor.centre = centre - std::log(workings_.mean_of(exp(offset)));
    if (!std::isfinite(predictor.centre)) throw Error("the offset is too large for a log link").at(formula_.text);
    return predictor;
  }

  void write_with_members(Predictor& predictor) {
    const auto before = std::ssize(script_.members);
    write_predictor(predictor, workings_);
    if (!predictor.coefficients.empty())
      script_.members.insert(script_.members.begin() + before, predictor.coefficients);
  }

  // Gives the name of its linear predictor.
  std::string write_further(const std::string& option, double centre) {
    const Formula formula = read_formula(request_.formulas.at(option), workings_.scope.table());
    if (formula.response && formula.response->label != option && formula.response->label != family_.scale)
      throw Error("this formula needs nothing left of `~`").at(formula.response->span);
    Predictor predictor{formula, option, centre - workings_.mean_of(total_offset(formula))};
    write_with_members(predictor);
    return "eta" + predictor.suffix;
  }

  std::string write_numbers() {
    Predictor predictor = predictor_of_mean();
    write_with_members(predictor);
    const double spread = link_.name == "identity" ? predictor.spread : spread_of(response_for_priors());
    const bool has_units = family_.scale_prior.empty();
    const std::string of_scale = call_.has("scale") ? write_further("scale", has_units ? std::log(spread) : 1) : "";
    const std::string of_zero = call_.has("zero") ? write_further("zero", 0) : "";
    script_.heading("The response.");
    if (!of_scale.empty()) {
      script_.line("{} = exp({})", family_.scale, of_scale);
    } else if (!family_.scale.empty()) {
      script_.declare(std::string(family_.scale), has_units ? fmt::format("HalfNormal({})", scale_width * spread)
                                                            : std::string(family_.scale_prior));
    }
    if (family_.name == "student") script_.declare("nu", "Truncated(Gamma(2, rate=0.1), lower=1)");
    if (!of_zero.empty()) script_.line("zero = inv_logit({})", of_zero);
    if (of_zero.empty() && family_.is_zero_inflated) script_.declare("zero", "Beta(1, 1)");
    script_.line("mu = {}", link_.inverse);
    script_.line("mean = {}{}", family_.is_zero_inflated ? "(1 - zero) * " : "", family_.mean);
    const bool is_direct = family_.links.starts_with(link_.name) && !family_.by_default_link.empty();
    const std::string distribution(is_direct ? family_.by_default_link : family_.distribution);
    return family_.is_zero_inflated ? "ZeroInflated(zero, " + distribution + ")" : distribution;
  }

  std::string linked(const std::string& predictor) const {
    std::string code(link_.inverse);
    return code.replace(code.find("eta"), 3, predictor);
  }

  // The default prior is on the cutpoints at the average row.
  std::string write_ordinal() {
    if (!formula_.has_intercept)
      throw Error("the cutpoints of an ordinal response are its intercept, which cannot be removed").at(formula_.text);
    Predictor predictor{.formula = formula_, .has_cutpoints = true};
    write_with_members(predictor);
    script_.heading("The response.");
    if (const auto own = script_.own_prior({"cutpoints"})) {
      script_.line("cutpoints {}\ncuts = cutpoints + {}", *own, predictor.intercept);
    } else {
      script_.line("cuts ~ Ordered(Normal({}, {}), {})", workings_.mean_of(total_offset(formula_)),
                   2 * coefficient_width, levels_.size() - 1);
      script_.line("cutpoints = cuts - {}", predictor.intercept);
    }
    script_.members.emplace_back("cutpoints");
    Fields chances;
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      const auto up_to = [&](std::size_t cut) { return linked(fmt::format("cuts[{}] - eta_centred", cut)); };
      const std::string last = link_.name == "cloglog" ? fmt::format("exp(-exp(cuts[{}] - eta_centred))", k)
                                                       : linked(fmt::format("eta_centred - cuts[{}]", k));
      chances.emplace_back(level_label(k),
                           k + 1 == levels_.size() ? last : up_to(k + 1) + (k == 0 ? "" : " - " + up_to(k)));
    }
    script_.line("mean = transpose({})", record_code(chances));
    if (link_.name != "logit") return "Categorical(mean)";
    return fmt::format("OrderedLogistic(eta_centred, cuts, levels={})", literals(levels_, y_.element));
  }

  std::string write_categorical() {
    if (!formula_.offsets.empty()) throw Error("a categorical response takes no offset").at(formula_.offsets[0].span);
    Fields logits{{level_label(0), "fill(0, rows(d))"}}, coefficients;
    for (std::size_t k = 1; k < levels_.size(); ++k) {
      Predictor predictor{formula_, level_label(k).empty() ? "blank" : level_label(k)};
      write_predictor(predictor, workings_);
      logits.emplace_back(level_label(k), "eta" + predictor.suffix);
      if (!predictor.coefficients.empty()) coefficients.emplace_back(level_label(k), predictor.coefficients);
    }
    script_.heading("The response.");
    if (!coefficients.empty()) {
      script_.line("b = {}", record_code(coefficients));
      script_.members.insert(script_.members.begin(), "b");
    }
    script_.line("eta = transpose({})\nmean = softmax(eta)", record_code(logits));
    return "Categorical(logits=eta)";
  }

  std::string censored(const std::string& distribution) const {
    if (!call_.has("censored")) return distribution;
    const std::string& code = request_.columns.at("censored");
    const Expr flags = call_.array("censored").data;
    if (!std::ranges::all_of(flags.values(), [](double flag) { return flag == 0 || std::abs(flag) == 1; }))
      throw argument_error(
          call_, "censored",
          "must be true or 1 where a value is at least that given, -1 where it is at most that, and else false or 0");
    if (std::ranges::count(flags.values(), -1) == 0) return fmt::format("Censored({}, right={})", distribution, code);
    return fmt::format("Censored({0}, left=({1}) == -1, right=({1}) == 1)", distribution, code);
  }

  static constexpr std::size_t most_levels = 200;

  const Request& request_;
  const Bound& call_;
  ResponseFamily family_;
  Link link_;
  Formula formula_;
  Workings workings_;
  Script& script_;
  Array y_;
  std::vector<double> levels_;
};

}  // namespace

Expansion expand(const Request& request, Scope& scope) { return Expander(request, scope).expand(); }

}  // namespace bmod::regression
