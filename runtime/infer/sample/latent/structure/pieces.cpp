#include "runtime/infer/sample/latent/structure/pieces.hpp"

#include <algorithm>

#include "lang/graph/affine.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod::latent {
namespace {

// A link that folds, as a square does, gives the effects several modes.
bool is_monotone(const Expr& node) {
  constexpr std::array ops{Op::negate,   Op::sqrt,     Op::exp,    Op::expm1,    Op::log,      Op::log1p,
                           Op::atan,     Op::tanh,     Op::add,    Op::softplus, Op::log1mexp, Op::inv_logit,
                           Op::subtract, Op::multiply, Op::divide, Op::logaddexp};
  if (node->kind == Kind::special) return node->special->name.find("cdf") != std::string_view::npos;
  return node->kind == Kind::gather || (node->kind == Kind::map && std::ranges::count(ops, node->op) > 0) ||
         (node.is(Op::power) && node.arg(0).range().low >= 0);
}

// The precision matrix of each member, times that member's part of x.
Expr times_members(const Expr& matrices, const Expr& x, std::size_t width) {
  const std::size_t count = x.size() / width, cells = width * width;
  if (matrices.size() == cells) return matmul(x, matrices, {.rows = count, .inner = width, .columns = width});
  Index places(count * cells);
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = i / cells * width + i % width;
  return sum(matrices * gather(x, std::move(places)), x.size());
}

}  // namespace

// A recurrence counts as not affine, since its coefficients would be dense.
PieceReader::Degree PieceReader::degree(const Expr& e) {
  const auto is_new = [&](const Expr& node) { return effects_.may_be_in(node) && !degrees_.contains(node.key()); };
  const auto found = [&](const Expr& node) {
    return effects_.may_be_in(node) ? degrees_.at(node.key()) : Degree::free;
  };
  if (!is_new(e)) return found(e);
  for (const Expr& node : topological({&e, 1}, is_new)) {
    if (!is_new(node)) continue;
    Degree most = effects_.contains(node) ? Degree::affine : Degree::free;
    for (const Expr& arg : node->args) most = std::max(most, found(arg));
    const auto argument_varies = [&](std::size_t k) { return found(node.arg(k)) != Degree::free; };
    if (most == Degree::affine && !node->args.empty() &&
        (node->kind == Kind::custom || !is_linear_in(node, argument_varies))) {
      most = Degree::other;
    }
    for (std::size_t k = 0; most == Degree::affine && k < node->args.size(); ++k)
      has_unknown_coefficients |= !argument_varies(k) && !node.arg(k).known() && !is_term_of(node, k);
    degrees_[node.key()] = most;
  }
  return found(e);
}

bool PieceReader::read(const Term& term) {
  if (std::ranges::none_of(term.expressions(), [&](const Expr& e) { return varies(e); })) {
    free_.push_back(term);
    return true;
  }
  if (term.kind == Term::Kind::event) return false;
  if (term.kind != Term::Kind::observation) return read_factor(term.value);
  if (!term.dist.has_density()) return false;
  const Support support = term.dist.support();
  if (varies(support.lower) || varies(support.upper)) return false;
  if (term.dist.traits().is_flat) return true;
  if (!read_gaussian(term)) return read_curved(term);
  residuals_.emplace_back(term, quadratics.back().left);
  return true;
}

void PieceReader::list_rows(Structure& structure) const {
  if (has_factor_ || predicted_.empty()) return;
  for (const auto* terms : {&residuals_, &predicted_}) {
    for (const auto& [term, through] : *terms) structure.rows.push_back({term.log_density(), through});
  }
  for (const Term& term : free_) structure.free_of_effects = structure.free_of_effects + sum(term.log_density());
}

bool PieceReader::read_gaussian(const Term& term) {
  constexpr std::size_t widest_inverted = 16;
  const Dist& dist = term.dist;
  const Traits traits = dist.traits();
  if (const std::optional<Squares> field = dist.family->squares(dist, term.value)) {
    if (degree(field->values) != Degree::affine || varies(field->sd)) return false;
    quadratics.push_back({field->values, field->values, 1 / square(field->sd)});
    return true;
  }
  if (!traits.is_gaussian) return false;
  const Expr value = traits.on_log_scale ? log(term.value) : term.value, location = dist.location();
  if (!traits.is_joint) {
    const Expr residual = location - value;
    if (degree(residual) != Degree::affine || varies(dist.scale())) return false;
    quadratics.push_back({residual, residual, 1 / square(dist.scale())});
    return true;
  }
  const Expr residual = tile(location, value.size() / location.size()) - value, &matrix = dist.args[1].value;
  if (degree(residual) != Degree::affine || varies(matrix)) return false;
  const bool is_wide = dist.width > widest_inverted;
  if (is_wide && dist.parameter("cov").key() == matrix.key()) return false;
  const Expr precision = dist.parameter("precision");
  if (is_wide && precision.key() != matrix.key()) return false;
  quadratics.push_back({residual, times_members(precision, residual, dist.width)});
  return true;
}

bool PieceReader::read_factor(const Expr& factor) {
  has_factor_ = true;
  std::vector<Expr> mentioned = unknowns_in(factor);
  std::erase_if(mentioned, [&](const Expr& unknown) { return !effects_.contains(unknown); });
  if (!has_gradient(factor, mentioned)) return false;
  // A kink or a step has no part in the gradient, so it is looked for in the factor itself.
  const auto is_polynomial = [&](const Expr& node) {
    return !varies(node) || node.is(Op::square) || node.is(Op::multiply) || node->kind == Kind::matmul ||
           node->args.empty() || is_linear_in(node, [&](std::size_t k) { return varies(node.arg(k)); });
  };
  if (!std::ranges::all_of(topological({&factor, 1}), is_polynomial)) return false;
  const Expr slopes = concat(gradient(factor, mentioned));
  if (degree(slopes) == Degree::other) return false;
  quadratics.push_back({concat(std::move(mentioned)), -slopes});
  return true;
}

Expr PieceReader::predictor_under(Expr parameter) {
  const auto argument_varies = [&](const Expr& arg) { return varies(arg); };
  while (degree(parameter) == Degree::other) {
    if (!is_monotone(parameter) || std::ranges::count_if(parameter->args, argument_varies) != 1) return {};
    parameter = Expr(*std::ranges::find_if(parameter->args, argument_varies));
  }
  return parameter;
}

bool PieceReader::read_curved(const Term& term) {
  const auto expression_varies = [&](const Expr& e) { return varies(e); };
  const auto part_varies = [&](const Dist& part) { return std::ranges::any_of(part.expressions(), expression_varies); };
  if (term.dist.width != 1 || std::ranges::count_if(term.dist.parts, part_varies) > 1) return false;
  Expr predictor;
  for (const Expr& parameter : term.expressions()) {
    if (!varies(parameter)) continue;
    const Expr own = parameter.size() <= term.dist.count ? predictor_under(parameter) : Expr();
    if (!own || (predictor && predictor.key() != own.key())) return false;
    predictor = own;
  }
  predicted_.emplace_back(term, predictor);
  return true;
}

std::vector<Curved> PieceReader::curved() const {
  std::vector<Curved> pieces;
  for (const auto& [term, predictor] : predicted_) {
    const Expr stand_in = Expr::unknown(combine(predictor.key(), key_of("predictor")), predictor.size());
    const Substitution apart(predictor, stand_in), back(stand_in, predictor);
    const auto derivative = [&](const Expr& e) {
      return has_gradient(e, {&stand_in, 1}) ? gradient(e, {&stand_in, 1})[0]
                                             : broadcast(not_a_number, stand_in.size());
    };
    const Expr slope = derivative(term.rewritten(std::cref(apart)).log_density());
    pieces.push_back({predictor, back(slope), back(-derivative(slope))});
  }
  return pieces;
}

}  // namespace bmod::latent
