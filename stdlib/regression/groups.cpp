// Terms that vary by group.
#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/regression/design.hpp"
#include "stdlib/regression/predictor.hpp"

namespace bmod::regression {
namespace {

// An index is a whole number or a text.
std::string group_code(const GroupTerm& group, Workings& workings) {
  std::vector<std::string> codes;
  bool is_index = false;
  for (const Variable& factor : group.factors) {
    const Array values = workings.values_of(factor);
    is_index = values.element != Element::boolean &&
               std::ranges::all_of(values.data.values(), [](double x) { return x == std::floor(x); });
    codes.push_back(code_for(factor, workings.scope));
  }
  if (codes.size() == 1) return is_index ? codes[0] : "text(" + codes[0] + ")";
  return "interaction(" + joined_by(", ", codes) + ")";
}

class GroupWriter {
 public:
  GroupWriter(const GroupTerm& group, const Predictor& predictor, Workings& workings)
      : workings_(workings), script_(workings.script), width_(scale_width * predictor.spread) {
    std::vector<std::string> keys;
    for (const Variable& factor : group.factors) keys.push_back(factor.key());
    const std::string name = predictor.qualified(joined_by(":", keys));
    const auto found = std::ranges::find(workings.groupings, name, &Workings::Grouping::name);
    grouping_ =
        found != workings.groupings.end() ? &*found : &workings.groupings.emplace_back(Workings::Grouping{name});
    s_ = script_.suffix_for(name);

    const Formula terms = read_formula(group.terms, workings.scope.table());
    if (!terms.groups.empty() || !terms.curves.empty() || !terms.offsets.empty() ||
        (terms.terms.empty() && !terms.has_intercept))
      throw Error("left of `|` stand the intercept or fixed terms, as in (1 + x | g)").at(group.terms);
    const std::string design = workings.design_code(terms);
    const Array matrix = workings.matrix_of(terms);
    labels_ = matrix.shape[1].labels();
    columns_ = transposed(matrix).data;
    for (std::size_t k = 0; k < labels_.size(); ++k) {
      if (std::ranges::count(grouping_->terms, term(k)) > 0)
        throw Error("`{}` varies by `{}` twice", term(k), name).hint("(0 + x | g) has no intercept").at(group.terms);
      grouping_->terms.push_back(term(k));
      own_sds_.push_back(script_.own_prior({"sd", name, term(k)}));
    }
    script_.heading("Terms that vary by group.");
    script_.line("g{} = {}", s_, group_code(group, workings));
    if (!terms.terms.empty()) script_.line("Z{} = {}", s_, design);
  }

  std::string write(bool is_correlated) { return is_correlated && labels_.size() > 1 ? correlated() : independent(); }

 private:
  const std::string& term(std::size_t k) const { return text_of(labels_[k]); }

  Prior sd_on_own_scale(std::size_t k) const {
    const double size = std::sqrt(workings_.mean_of(square(slice(columns_, k * workings_.rows, workings_.rows))));
    if (size == 0) throw Error("`{}` is 0 in every row, so it cannot vary by `{}`", term(k), grouping_->name);
    return own_sds_[k].value_or(fmt::format("~ HalfNormal({})", width_ / size));
  }

  std::string independent() {
    std::vector<std::string> addends;
    for (std::size_t k = 0; k < labels_.size(); ++k) {
      const std::string own = k == 0 ? s_ : script_.suffix_for(s_ + "_" + term(k));
      script_.line("tau{} {}", own, sd_on_own_scale(k));
      script_.line("u{0}[levels(g{1})] ~ Normal(0, tau{0})", own, s_);
      const std::string slope = term(k) == intercept_name ? "" : fmt::format(" * Z{}[:, {}]", s_, in_quotes(term(k)));
      addends.push_back(fmt::format("u{}[g{}]{}", own, s_, slope));
      grouping_->sds.push_back(record_code({{term(k), "tau" + own}}));
      grouping_->effects.push_back(fmt::format("outer(u{}, {})", own, record_code({{term(k), "1"}})));
      grouping_->correlations.emplace_back();
    }
    return joined_by(" + ", addends);
  }

  // The default priors are on whitened columns, so that they do not depend on where a slope's origin is.
  std::string correlated() {
    const std::size_t count = labels_.size();
    const std::optional<Prior> own_cor = script_.own_prior({"cor", grouping_->name});
    const bool is_raw = own_cor || std::ranges::any_of(own_sds_, [](const auto& own) { return own.has_value(); });
    script_.line("W{} = {}", s_, workings_.whitening_code("Z" + s_, is_raw ? labels_ : std::vector<double>()));
    script_.line("Q{0} = Z{0} @ W{0}", s_);
    if (!is_raw) script_.line("tau{}[1..{}] ~ HalfNormal({})", s_, count, width_);
    for (std::size_t k = 0; is_raw && k < count; ++k) script_.line("tau{}[{}] {}", s_, k + 1, sd_on_own_scale(k));
    script_.line("R{} {}", s_, own_cor.value_or(fmt::format("~ LKJ({}, 1)", count)));
    script_.line("V{0} = diag(tau{0}) @ R{0} @ diag(tau{0})", s_);
    script_.line("u{0}[levels(g{0})] ~ MvNormal(fill(0, {1}), V{0})", s_, count);
    script_.line("cov{0} = W{0} @ V{0} @ transpose(W{0})", s_);
    script_.line("sd{0} = sqrt(diag(cov{0}))", s_);
    script_.line("cor{0} = cov{0} / outer(sd{0}, sd{0})", s_);
    grouping_->sds.push_back("sd" + s_);
    grouping_->effects.push_back(fmt::format("u{0} @ transpose(W{0})", s_));
    grouping_->correlations.insert(grouping_->correlations.end(), count, "cor" + s_);
    std::vector<std::string> addends;
    for (std::size_t k = 0; k < count; ++k) {
      const std::string slope = term(k) == intercept_name ? "" : fmt::format(" * Q{}[:, {}]", s_, k + 1);
      addends.push_back(fmt::format("u{0}[g{0}, {1}]{2}", s_, k + 1, slope));
    }
    return joined_by(" + ", addends);
  }

  Workings& workings_;
  Script& script_;
  double width_;
  Workings::Grouping* grouping_;
  std::string s_;  // the suffix of its names
  std::vector<double> labels_;
  Expr columns_;
  std::vector<std::optional<Prior>> own_sds_;
};

std::string correlation_code(const Workings::Grouping& grouping) {
  const std::vector<std::string>& terms = grouping.terms;
  Fields rows;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::string& matrix = grouping.correlations[i];
    Fields row;
    for (std::size_t j = 0; j < terms.size(); ++j) {
      const bool is_free = i != j && !matrix.empty() && matrix == grouping.correlations[j];
      row.emplace_back(terms[j], is_free ? fmt::format("{}[{}, {}]", matrix, in_quotes(terms[std::min(i, j)]),
                                                       in_quotes(terms[std::max(i, j)]))
                                         : std::to_string(i == j ? 1 : 0));
    }
    rows.emplace_back(terms[i], record_code(row));
  }
  return record_code(rows);
}

}  // namespace

std::string write_group(const GroupTerm& group, const Predictor& predictor, Workings& workings) {
  return GroupWriter(group, predictor, workings).write(group.is_correlated);
}

void write_groupings(Workings& workings) {
  if (workings.groupings.empty()) return;
  const auto together = [](std::string_view function, const std::vector<std::string>& pieces) {
    return pieces.size() == 1 ? pieces[0] : fmt::format("{}({})", function, joined_by(", ", pieces));
  };
  Fields sds, correlations, effects;
  for (const Workings::Grouping& grouping : workings.groupings) {
    sds.emplace_back(grouping.name, together("concat", grouping.sds));
    correlations.emplace_back(grouping.name, correlation_code(grouping));
    effects.emplace_back(grouping.name, together("columns", grouping.effects));
  }
  Script& script = workings.script;
  script.heading("The groups, on the scale of the data.");
  script.line("sd = {}\ncor = {}\neffect = {}", record_code(sds), record_code(correlations), record_code(effects));
  script.members.insert(script.members.end(), {"sd", "cor", "effect"});
}

}  // namespace bmod::regression
