#include "stdlib/conjugate/log_terms.hpp"

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/power_law.hpp"

namespace bmod::conjugate {
namespace {

// Rewrites a formula in stand-ins for θ, 1/θ, log θ and log(1 − θ). A kernel is then affine in the stand-ins.
class Rewriter {
 public:
  explicit Rewriter(const Expr& unknown) : unknown_(unknown), powers_(unknown), lines_({&unknown, 1}) {
    for (Key k = 0; k < stand_ins_.size(); ++k)
      stand_ins_[k] = Expr::unknown(combine(unknown.key(), k), unknown.size());
  }

  std::span<const Expr> stand_ins() const { return stand_ins_; }

  Expr rewritten(const Expr& formula) {
    const KeySet dependent = dependent_nodes({&formula, 1}, UnknownSet(unknown_));
    Substitution substitution;
    topological({&formula, 1}, [&](const Expr& node) {
      if (!dependent.contains(node.key())) return false;
      const Expr term = as_term(node);
      if (term) substitution.set(node, broadcast(term, node.size()));
      return !term;
    });
    return substitution(formula);
  }

 private:
  enum StandIn : std::uint8_t { value, inverse, logarithm, log_complement };

  Expr as_term(const Expr& node) {
    if (node.is(Op::log) || node.is(Op::log1p)) return as_log(node.is(Op::log) ? node.arg(0) : 1 + node.arg(0));
    const std::optional<PowerLaw> law = powers_.read(node);
    if (!law || (law->power != 1 && law->power != -1)) return {};
    return law->coefficients * gather(stand_ins_[law->power == 1 ? value : inverse], law->columns);
  }

  Expr as_log(const Expr& argument) {
    if (const std::optional<PowerLaw> law = powers_.read(argument)) {
      return log(law->coefficients) + law->power * gather(stand_ins_[logarithm], law->columns);
    }
    const std::optional<Affine> line = lines_.read(argument);
    if (!line || line->rows != consecutive(argument.size()) || !(line->offset + line->coefficients).is_all(0))
      return {};
    return log(line->offset) + gather(stand_ins_[log_complement], line->columns);
  }

  Expr unknown_;
  std::array<Expr, 4> stand_ins_;
  PowerLawReader powers_;
  AffineReader lines_;
};

}  // namespace

std::optional<LogFormula> read_log_terms(const Expr& formula, const Expr& unknown) {
  Rewriter rewriter(unknown);
  const Expr rewritten = rewriter.rewritten(sum(formula));
  if (depends_on(rewritten, unknown)) return std::nullopt;
  const std::optional<Affine> line = AffineReader(rewriter.stand_ins()).read(rewritten);
  if (!line) return std::nullopt;
  const auto multiples = [&](std::size_t stand_in) {
    Index entries, elements;
    for (std::uint32_t k = 0; k < line->columns.size(); ++k) {
      if (line->columns[k] / unknown.size() != stand_in) continue;
      entries.push_back(k);
      elements.push_back(line->columns[k] % unknown.size());
    }
    return scatter_add(gather(line->coefficients, entries), elements, unknown.size());
  };
  return LogFormula{{multiples(0), multiples(1), multiples(2), multiples(3)}, line->offset};
}

}  // namespace bmod::conjugate
