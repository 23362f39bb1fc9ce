#include "runtime/infer/reduce/conjugate/pair_working.hpp"

#include <algorithm>
#include <cmath>

#include "stdlib/distributions/textbook.hpp"

namespace bmod::conjugate {
namespace {

using notation::math;

class PairWriter {
 public:
  PairWriter(const PairWorking& pair, Sections& sections)
      : pair_(pair),
        family_(*pair.prior.family),
        formulas_(family_.formulas),
        out_(sections),
        before_(pair.prior.parameters),
        after_(family_.updated(before_, pair.added)),
        is_single_(pair.unknown.node.size() == 1),
        prior_(is_single_ || (is_one_number(before_.first) && is_one_number(before_.second))
                   ? values(before_, family_.parameters)
                   : names(family_.parameters)),
        statistics_(is_single_ ? values(pair.added, letters) : names(letters)) {}

  void write() {
    write_prior();
    write_likelihood();
    write_update();
    if (!is_known(pair_.added)) return;
    if (is_single_ && is_known(before_)) write_evidence();
    if (pair_.has_only_data) write_maximum();
  }

 private:
  using Names = std::array<std::string_view, 2>;
  static constexpr Names letters{"A", "B"};

  static bool is_known(const Pair& pair) { return pair.first.known() && pair.second.known(); }

  notation::Values names(const Names& words) const {
    return {{"first", std::string(words[0])}, {"second", std::string(words[1])}, {"x", out_.x}};
  }

  notation::Values values(const Pair& pair, const Names& otherwise) const {
    notation::Values found = names(otherwise);
    if (pair.first.known()) found[0].second = show(pair.first.value());
    if (pair.second.known()) found[1].second = show(pair.second.value());
    return found;
  }

  void write_prior() {
    const Dist& declared = pair_.unknown.prior;
    if (declared.is(FamilyId::log_density)) {
      out_.prior.emplace_back("Its formula is counted below with the likelihood, which leaves a flat prior.");
    } else if (!declared.is(family_.id) && !declared.is(FamilyId::truncated)) {
      out_.prior.back() +=
          fmt::format(", which has the form of {}", math(show(family_.member(before_, declared.count))));
    }
    out_.prior.push_back(math(out_.density_of("x") + " ∝ " + notation::filled(formulas_.prior, prior_)) +
                         (is_single_ ? "" : ", for each element") + within_bounds());
  }

  std::string within_bounds() const {
    const Prior& prior = pair_.prior;
    if (!prior.is_truncated()) return "";
    return fmt::format(", for {}", math(fmt::format("{} ≤ {} ≤ {}", show(prior.lower), out_.x, show(prior.upper))));
  }

  // How the unknown enters the likelihood's parameter.
  std::string parameter_formula(const RuleUse& use) const {
    if (family_.kernel == Kernel::probability) return use.flipped.is_all(0) ? out_.x : "1 - " + out_.x;
    const double power =
        family_.power * (use.rule->exponent_in ? use.rule->exponent_in(use.likelihood) : use.rule->exponent);
    const std::string_view formula = power == 1      ? "c x"
                                     : power == -1   ? "c / x"
                                     : power == 0.5  ? "c sqrt(x)"
                                     : power == -0.5 ? "c / sqrt(x)"
                                                     : "c x^k";
    return notation::filled(
        formula,
        {{"x", out_.x}, {"k", show(power)}, {"c", is_one_number(use.multiplier) ? show(use.multiplier.value()) : "c"}});
  }

  std::string one_observation(const RuleUse& use) const {
    const std::string_view density = textbook_of(use.likelihood).density, slot = use.rule->parameter;
    if (density.empty() || !is_one_number(use.flipped)) return "";
    const std::string formula = parameter_formula(use);
    const bool is_put_in = formula == out_.x || pair_.unknown.name == slot;
    notation::Values known = parameter_values(use.likelihood);
    known.emplace_back("x", "y");
    if (is_put_in) known.emplace_back(slot, formula == out_.x ? formula : fmt::format("({})", formula));
    return fmt::format("A value {} has the {} {}{}{}.{}", math("y"),
                       use.likelihood.support().is_discrete() ? "probability" : "density",
                       math(notation::filled(density, known)),
                       is_put_in ? "" : fmt::format(", with {}", math(fmt::format("{} = {}", slot, formula))),
                       is_one_number(use.multiplier) ? "" : fmt::format(", where {} is its own multiplier", math("c")),
                       use.is_censored ? " One that is censored gives the probability of lying beyond it." : "");
  }

  void write_likelihood() {
    Lines& lines = out_.likelihood;
    for (const RuleUse& use : pair_.rule_uses) {
      std::string line = one_observation(use);
      if (!line.empty() && std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
    lines.push_back(
        fmt::format("Without the factors that are free of {}, {}{}", math(out_.x),
                    math(out_.density_of("y | x") + " ∝ " + notation::filled(formulas_.likelihood, statistics_)),
                    pair_.meanings[0].empty() ? "." : ","));
    if (pair_.meanings[0].empty()) return;
    const bool is_unscaled = std::ranges::all_of(pair_.rule_uses, [](const RuleUse& use) {
      return use.multiplier.is_all(1) && !use.rule->unscaled_meaning.empty();
    });
    lines.push_back(fmt::format(
        "where {} is {} and {} is {}.", math(statistics_[0].second), pair_.meanings[0], math(statistics_[1].second),
        is_unscaled && !pair_.rule_uses.empty() ? pair_.rule_uses[0].rule->unscaled_meaning : pair_.meanings[1]));
  }

  std::string updated_parameter(std::size_t k) const {
    const std::string &own = prior_[k].second, &added = statistics_[k].second;
    const Expr& result = k == 0 ? after_.first : after_.second;
    const bool takes_larger = k == 1 && family_.kernel == Kernel::upper_end;
    const std::string_view name = family_.parameters[k];
    return math(notation::equation(
        {fmt::format("{}{}", name, own == name ? "'" : ""),
         takes_larger ? fmt::format("max({}, {})", own, added) : notation::sum_of_terms({own, added}),
         is_single_ && result.known() ? show(result) : ""}));
  }

  void write_update() {
    const bool has_numbers = is_single_ && is_known(after_);
    const std::string product =
        notation::filled(formulas_.prior, prior_) + " * " + notation::filled(formulas_.likelihood, statistics_);
    out_.update.push_back(
        math(out_.density_of("x | y") + " ∝ " +
             notation::equation({product, has_numbers ? notation::filled(formulas_.prior, values(after_, {})) : ""})));
    out_.update.push_back(fmt::format("This is the form of the {} density, with {} and {}{}.", family_.name,
                                      updated_parameter(0), updated_parameter(1), within_bounds()));
    if (is_single_ || !is_known(after_)) return;
    const Lines table = element_table(pair_.unknown.name, pair_.unknown.shape,
                                      {{"A", pair_.added.first},
                                       {"B", pair_.added.second},
                                       {fmt::format("posterior {}", family_.parameters[0]), after_.first},
                                       {fmt::format("posterior {}", family_.parameters[1]), after_.second}});
    out_.update.insert(out_.update.end(), table.begin(), table.end());
  }

  void write_evidence() {
    const Prior& prior = pair_.prior;
    if (prior.is_flat || prior.is_truncated() || !prior.log_constant.is_all(0) || !pair_.log_constant.known()) return;
    const double constant = pair_.log_constant.value(), before = family_.log_mass(before_).value(),
                 after = family_.log_mass(after_).value();
    const auto integral = [&](const Pair& pair, double log_mass) {
      const notation::Values numbers = values(pair, {});
      return math(notation::equation({fmt::format("∫ {} d({})", notation::filled(formulas_.prior, numbers), out_.x),
                                      notation::in_numbers(formulas_.mass, numbers), notation::from_log(log_mass)}));
    };
    out_.evidence = {
        fmt::format("The factors that were left out of the likelihood come to {}.", math(notation::from_log(constant))),
        fmt::format("The prior is divided by {}.", integral(before_, before)),
        fmt::format("What is left is {}.", integral(after_, after)),
        math(notation::equation({out_.integral(),
                                 notation::in_numbers("a b / c", {{"a", notation::from_log(constant)},
                                                                  {"b", notation::from_log(after)},
                                                                  {"c", notation::from_log(before)}}),
                                 notation::from_log(constant + after - before)}))};
  }

  void write_maximum() {
    const Pair& s = pair_.added;
    const Expr best = family_.kernel == Kernel::probability ? s.first / (s.first + s.second)
                      : family_.kernel == Kernel::upper_end ? s.second
                                                            : pow(s.first / s.second, family_.power);
    if (!less(best, infinity).is_all(1)) return;
    Lines& lines = out_.maximum;
    const std::string place = math(notation::equation(
        {out_.x, notation::in_numbers(formulas_.maximum, statistics_), is_single_ ? show(best) : ""}));
    if (formulas_.slope.empty()) {
      lines.push_back(fmt::format("The likelihood falls as {} grows, so it is greatest at {}.", math(out_.x), place));
    } else if (is_single_ && (s.first.is_all(0) || s.second.is_all(0))) {
      lines.push_back(fmt::format("The likelihood keeps rising towards the end of the range, {}.", place));
    } else {
      lines.push_back(fmt::format("But for a constant, its log is {}.",
                                  math(notation::filled(formulas_.log_likelihood, statistics_))));
      lines.push_back(
          fmt::format("The derivative, {}, is 0 at {}.", math(notation::filled(formulas_.slope, statistics_)), place));
    }
    if (!is_single_) {
      const Lines table =
          element_table(pair_.unknown.name, pair_.unknown.shape, {{"A", s.first}, {"B", s.second}, {"maximum", best}});
      lines.insert(lines.end(), table.begin(), table.end());
    }
    const Support support = pair_.unknown.prior.support();
    if (!both(less_equal(support.lower, best), less_equal(best, support.upper)).is_all(1))
      lines.emplace_back("Where the prior does not allow that, the maximum is at the nearest value that it allows.");
  }

  const PairWorking& pair_;
  const PriorFamily& family_;
  const KernelFormulas& formulas_;
  Sections& out_;
  Pair before_, after_;
  bool is_single_;
  notation::Values prior_, statistics_;
};

}  // namespace

void PairWorking::operator()(Sections& sections) const { PairWriter(*this, sections).write(); }

}  // namespace bmod::conjugate
