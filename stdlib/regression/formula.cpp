#include "stdlib/regression/formula.hpp"

#include <algorithm>
#include <set>

#include "stdlib/regression/grammar.hpp"

namespace bmod::regression {
namespace {

using Products = std::vector<Product>;

constexpr std::size_t most_terms = 4096;

Tokens tokens_in(const Clause& clause) {
  if (clause.kind == Clause::Kind::token) return {clause.token};
  Tokens tokens;
  for (const Clause& part : clause.parts) std::ranges::copy(tokens_in(part), std::back_inserter(tokens));
  return tokens;
}

// The one argument of a call that has no name, and then its options, in the order of `names`.
std::vector<std::optional<Variable>> arguments_in(const Clause& call, const std::vector<std::string>& names) {
  const std::string& callee = call.parts[0].token.text;
  std::vector<std::optional<Variable>> found(names.size() + 1);
  Tokens tokens;
  for (const Clause& part : std::span(call.parts[1].parts).subspan(1)) {
    if (!part.token.is(",") && !part.token.is(")")) {
      std::ranges::copy(tokens_in(part), std::back_inserter(tokens));
      continue;
    }
    const bool is_named = tokens.size() > 2 && tokens[1].is("=");
    const std::size_t k = is_named ? std::ranges::find(names, tokens[0].text) - names.begin() + 1 : 0;
    if (tokens.empty() || k == found.size() || found[k] || (is_named && !found[0])) {
      std::vector<std::string> options;
      for (const std::string& name : names) options.push_back("`" + name + "=`");
      throw Error("`{}` takes one variable{}", callee, names.empty() ? "" : ", and perhaps " + listed(options))
          .at(tokens.empty() ? call.span : tokens[0].span);
    }
    found[k].emplace(Tokens(tokens.begin() + (is_named ? 2 : 0), tokens.end()));
    tokens.clear();
  }
  return found;
}

Products joined(Products terms, const Products& more) {
  std::set<Product> seen(terms.begin(), terms.end());
  std::ranges::copy_if(more, std::back_inserter(terms), [&](const Product& term) { return seen.insert(term).second; });
  if (terms.size() > most_terms) throw Error("this makes more than {} terms, which is the limit", most_terms);
  return terms;
}

Product merged(const Products& terms) {
  std::set<std::size_t> all;
  for (const Product& term : terms) all.insert(term.begin(), term.end());
  return {all.begin(), all.end()};
}

Products crossed(const Products& left, const Products& right) {
  if (left.size() * right.size() > 64 * most_terms) throw Error("this makes too many terms");
  Products pairs;
  for (const Product& a : left) {
    for (const Product& b : right) pairs.push_back(merged({a, b}));
  }
  return joined({}, pairs);
}

class TermReader {
 public:
  TermReader(Formula& formula, const Record& table) : formula_(formula), table_(table) {}

  // How a clause stands in the whole. Only what is simply added may be other than a fixed term.
  struct Standing {
    bool is_removed = false, is_crossed = false;
  };

  Products read(const Clause& clause, Standing standing) try {
    if (clause.kind == Clause::Kind::variable) return variable(clause, standing);
    if (clause.kind == Clause::Kind::token)
      return clause.token.is(".") ? other_columns(clause) : constant(clause, standing);
    if (clause.parts.size() == 1) return read(clause.parts[0], standing);
    if (clause.kind == Clause::Kind::bracket) return groups(clause, standing);
    const bool is_sum = std::ranges::any_of(clause.parts, is_sign);
    return is_sum ? sum(clause, standing) : product(clause, {standing.is_removed, true});
  } catch (Error& error) {
    throw std::move(error).at(clause.span);
  }

 private:
  static bool is_sign(const Clause& part) { return part.token.is("+") || part.token.is("-"); }

  static void require_added(const Clause& clause, Standing standing) {
    if (standing.is_removed || standing.is_crossed)
      throw Error("`{}` can only be added to the other terms", clause.span.text());
  }

  std::size_t position(const Variable& variable) {
    std::vector<Variable>& all = formula_.variables;
    const auto found = std::ranges::find(all, variable.label, &Variable::label);
    if (found == all.end()) return all.push_back(variable), all.size() - 1;
    if (variable.base) found->base = variable.base;
    return found - all.begin();
  }

  Products sum(const Clause& clause, Standing standing) {
    Products terms;
    bool removes = false;
    for (const Clause& part : clause.parts) {
      if (is_sign(part)) {
        removes = removes != part.token.is("-");
        continue;
      }
      const Products more = read(part, {standing.is_removed != removes, standing.is_crossed});
      if (std::exchange(removes, false)) {
        std::erase_if(terms, [&](const Product& term) { return std::ranges::count(more, term) > 0; });
      } else {
        terms = joined(std::move(terms), more);
      }
    }
    return terms;
  }

  Products product(const Clause& clause, Standing standing) {
    Products left = read(clause.parts[0], standing);
    for (std::size_t k = 1; k < clause.parts.size(); k += 2) {
      const Token& op = clause.parts[k].token;
      if (op.is("^")) {
        left = power(left, clause.parts[k + 1]);
        continue;
      }
      const Products right = read(clause.parts[k + 1], standing);
      if (left.empty() || right.empty()) throw Error("`{}` needs a variable on each side", op.text).at(op.span);
      left = op.is(":")   ? crossed(left, right)
             : op.is("*") ? joined(joined(left, right), crossed(left, right))
             : op.is("/") ? joined(left, crossed({merged(left)}, right))
                          : crossed(left, {merged(right)});
    }
    return left;
  }

  static Products power(const Products& terms, const Clause& exponent) {
    const std::string& digits = exponent.token.text;
    if (digits.empty() || digits.size() > 2 || digits.find_first_not_of("0123456789") != std::string::npos ||
        std::stoi(digits) == 0)
      throw Error("`^` needs the order of the interactions, from 1 to 99").hint("a power is I(x^2)").at(exponent.span);
    Products all = terms;
    for (int order = std::stoi(digits); order > 1; --order) all = crossed(terms, all);
    return all;
  }

  Products constant(const Clause& clause, Standing standing) {
    if (clause.token.text != "0" && clause.token.text != "1")
      throw Error("the only numbers that are terms are 0 and 1").hint("arithmetic goes inside I(...)");
    formula_.has_intercept = (clause.token.text == "1") != standing.is_removed;
    return {};
  }

  Products other_columns(const Clause& dot) {
    Products terms;
    for (const std::string& name : table_.names) {
      const auto is_it = [&](const Token& token) {
        return token.kind == Token::Kind::name && table_.find(token.text) == table_.find(name);
      };
      if (!formula_.response || std::ranges::none_of(formula_.response->tokens, is_it))
        terms.push_back({position(Variable({{Token::Kind::name, name, dot.span}}))});
    }
    return terms;
  }

  Products variable(const Clause& clause, Standing standing) {
    const std::string callee = clause.parts.size() == 2 ? clause.parts[0].token.text : "";
    if (callee == "factor" || callee == "as.factor") return {{position(factor(clause, callee))}};
    if (callee == "relevel") throw Error("there is no function `relevel`").hint("write factor(x, base='level')");
    if (callee == "s" || callee == "gp" || callee == "mo")
      return require_added(clause, standing), curve(clause, callee);
    if (callee != "offset") return {{position(Variable(tokens_in(clause)))}};
    require_added(clause, standing);
    const Variable offset = *arguments_in(clause, {})[0];
    if (std::ranges::count(formula_.offsets, offset.label, &Variable::label) == 0) formula_.offsets.push_back(offset);
    return {};
  }

  static Variable factor(const Clause& call, const std::string& callee) {
    const auto arguments = arguments_in(call, {"base"});
    Variable made = *arguments[0];
    made.label = fmt::format("{}({})", callee, made.label);
    made.is_factor = true;
    if (arguments[1]) made.base = {Token::Kind::text, arguments[1]->key(), arguments[1]->span};
    return made;
  }

  static Variable perhaps_factor(const Variable& written) {
    if (written.tokens[0].text != "factor" && written.tokens[0].text != "as.factor") return written;
    const Clause whole = read_clauses(written.span);
    const Clause* call = &whole;
    while (call->kind != Clause::Kind::variable && call->parts.size() == 1) call = call->parts.data();
    const bool is_call = call->kind == Clause::Kind::variable && call->parts.size() == 2;
    return is_call ? factor(*call, written.tokens[0].text) : written;
  }

  // The straight part of a spline is a fixed term, and only its bends are penalised.
  Products curve(const Clause& call, const std::string& callee) {
    using Names = std::vector<std::string>;
    auto given = arguments_in(call, callee == "mo" ? Names{"levels"} : callee == "s" ? Names{"k", "by"} : Names{"k"});
    given.resize(3);
    if (given[2]) given[2] = perhaps_factor(*given[2]);
    Curve& made = formula_.curves.emplace_back(Curve{callee, *given[0], given[2], {}, {}, call.span});
    (callee == "mo" ? made.levels : made.k) = given[1];
    if (callee != "s") return {};
    Tokens tokens = made.x.tokens;
    tokens.insert(tokens.begin(), {{Token::Kind::name, "scale", call.span}, {Token::Kind::symbol, "(", call.span}});
    tokens.push_back({Token::Kind::symbol, ")", call.span});
    Variable straight(std::move(tokens));
    straight.label = fmt::format("s({})", made.x.label);
    const Product slope{position(straight)};
    return {made.by ? merged({slope, {position(*made.by)}}) : slope};
  }

  Products groups(const Clause& bracket, Standing standing) {
    require_added(bracket, standing);
    Formula grouping;
    const Products terms = TermReader(grouping, table_).read(bracket.parts[2], {false, true});
    if (terms.empty()) throw Error("a column of groups must follow `|`").at(bracket.parts[2].span);
    for (const Product& term : terms) {
      GroupTerm& group =
          formula_.groups.emplace_back(GroupTerm{bracket.parts[0].span, {}, bracket.parts[1].token.is("|")});
      for (const std::size_t k : term) group.factors.push_back(grouping.variables[k]);
    }
    return {};
  }

  Formula& formula_;
  const Record& table_;
};

Variable response_in(const Clause& clause) {
  const bool has_bar = std::ranges::any_of(clause.parts, [](const Clause& part) { return part.token.is("|"); });
  if (has_bar || clause.parts[0].token.text == "cbind") {
    throw Error("only the response stands left of `~`")
        .hint("give the rest to `regression`, as in trials=d.n, weights=d.w or censored=d.c")
        .at(clause.span);
  }
  return Variable(tokens_in(clause));
}

// In `x + s(x)` the slope of the spline is there already.
void drop_repeated_slopes(Formula& formula) {
  const auto position = [&](const std::string& label) -> std::size_t {
    return std::ranges::find(formula.variables, label, &Variable::label) - formula.variables.begin();
  };
  for (const Curve& curve : formula.curves) {
    if (curve.function != "s") continue;
    const Product by = curve.by ? Product{position(curve.by->label)} : Product();
    if (std::ranges::count(formula.terms, merged({by, {position(curve.x.label)}})) > 0)
      std::erase(formula.terms, merged({by, {position(fmt::format("s({})", curve.x.label))}}));
  }
}

}  // namespace

Formula read_formula(Span text, const Record& table) {
  const Clause whole = read_clauses(text);
  Formula formula{text};
  if (whole.parts.size() == 2) formula.response = response_in(whole.parts[0]);
  formula.terms = TermReader(formula, table).read(whole.parts.back(), {});
  drop_repeated_slopes(formula);
  std::ranges::stable_sort(formula.terms, {}, [](const Product& term) { return term.size(); });
  for (const std::size_t k : merged(formula.terms)) {
    const Variable& variable = formula.variables[k];
    if (formula.response && variable.label == formula.response->label)
      throw Error("`{}` is the response, so it cannot be a predictor too", variable.label).at(variable.span);
  }
  return formula;
}

}  // namespace bmod::regression
