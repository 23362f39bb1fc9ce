#include "stdlib/distributions/log_space.hpp"

#include <algorithm>
#include <numbers>

#include "lang/graph/special.hpp"
#include "lang/graph/walk.hpp"
#include "stdlib/distributions/formulas.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"

namespace bmod {
namespace {

// What `open` finds inside x, also where x is gathered or joined from pieces.
Expr within(const Expr& x, Expr (*open)(const Expr&), int depth = 4) {
  if (depth == 0 || (x->kind != Kind::gather && x->kind != Kind::concat)) return open(x);
  std::vector<Expr> pieces;
  for (const Expr& piece : x->args) {
    pieces.push_back(within(piece, open, depth - 1));
    if (!pieces.back()) return {};
  }
  return rebuild(x, std::move(pieces));
}

bool is_special(const Expr& x, std::string_view name) { return x->special != nullptr && x->special->name == name; }

// (1 + tanh(x)) / 2 is inv_logit(2 x), however the halves are written.
Expr logit_of_tanh(Expr e) {
  Expr offset = 0.0, slope = 1.0;
  while (e->kind == Kind::map && e->args.size() == 2 && e.arg(0).known() != e.arg(1).known()) {
    const bool is_known_first = e.arg(0).known();
    const Expr known = e.arg(is_known_first ? 0 : 1);
    if (e.is(Op::add) || (e.is(Op::subtract) && is_known_first)) {
      offset = offset + slope * known;
      slope = e.is(Op::add) ? slope : -slope;
    } else if (e.is(Op::multiply) || (e.is(Op::divide) && !is_known_first)) {
      slope = map(e->op, {slope, known});
    } else {
      return {};
    }
    if (offset.size() + slope.size() > 2) return {};
    e = Expr(e.arg(is_known_first ? 1 : 0));
  }
  return e.is(Op::tanh) && offset.is_all(0.5) && abs(slope).is_all(0.5) ? 4 * slope * e.arg(0) : Expr();
}

// -x, without a negation on top where it can be had.
Expr negative_of(const Expr& x) {
  if (x.is(Op::multiply) && x.arg(0).known()) return -x.arg(0) * x.arg(1);
  return x.is(Op::multiply) && x.arg(1).known() ? x.arg(0) * -x.arg(1) : -x;
}

// log(1 - e^x), where x is the log of one tail of a distribution: the formula of the other tail.
Expr other_tail(const Expr& x, int depth = 6) {
  if (x.known() || depth == 0) return log1mexp(x);
  if (x.is(Op::log1mexp)) return x.arg(0);
  if (x.is(Op::log1p)) return log_of(negative_of(x.arg(0)));
  if (x.is(Op::negate) && x.arg(0).is(Op::softplus)) return -softplus(-x.arg(0).arg(0));
  if (x.is(Op::select)) return select(x.arg(0), other_tail(x.arg(1), depth - 1), other_tail(x.arg(2), depth - 1));
  if (x->kind == Kind::gather) return gather(other_tail(x.arg(0), depth - 1), x->index);
  const auto is_guard = [](const Expr& e) {  // 0, or NaN for a parameter out of range
    return e.is(Op::select) && e.arg(1).is_all(0) && e.arg(2).known() && equal(e.arg(2), e.arg(2)).is_all(0);
  };
  if (x.is(Op::add) && is_guard(x.arg(1))) return other_tail(x.arg(0), depth - 1) + x.arg(1);
  if (is_special(x, "log_normal_cdf")) return log_normal_cdf(-x.arg(0));
  if (is_special(x, "log_student_cdf")) return log_student_cdf(x.arg(0), -x.arg(1));
  if (is_special(x, "log_gamma_cdf")) return log_gamma_tail(x.arg(0), x.arg(1), Tail::upper);
  if (is_special(x, "log_gamma_sf")) return log_gamma_tail(x.arg(0), x.arg(1), Tail::lower);
  if (is_special(x, "log_beta_cdf")) return log_beta_tail(x.arg(0), x.arg(1), x.arg(2), x.arg(3), Tail::upper);
  return log1mexp(x);
}

// log(e^a - e^b), which is NaN where that is negative. Two chances near 1 differ as their complements do.
Expr log_of_difference(const Expr& a, const Expr& b) {
  const auto plainly = [](const Expr& x, const Expr& y) { return select(equal(x, y), -infinity, x + log1mexp(y - x)); };
  const Expr rest_of_a = other_tail(a), rest_of_b = other_tail(b);
  if (rest_of_a.is(Op::log1mexp) && rest_of_b.is(Op::log1mexp)) return plainly(a, b);
  return select(both(below_seam(-b, std::numbers::ln2), less_equal(max(a, b), 0.0)), plainly(rest_of_b, rest_of_a),
                plainly(a, b));
}

// An "opened" log is one that is better than the log of the plain number. The functions here give nothing otherwise.
class LogOpener {
 public:
  // A family's parameter is looked into briefly, and not where the log would cost more than it is likely to save.
  explicit LogOpener(bool is_thorough) : is_thorough_(is_thorough), depth_left_(is_thorough ? 500 : 8) {}

  Expr of(const Expr& x) {
    return guarded(opened(x), [&] { return log(x); });
  }
  Expr of_complement(const Expr& p) {
    return guarded(complement(p), [&] { return log1p(-p); });
  }

 private:
  // A negative term makes the opened log NaN, though the whole may be positive.
  template <typename Plain>
  Expr guarded(const Expr& found, Plain plain) const {
    return found && has_signed_terms_ ? select(equal(found, found), found, plain()) : found;
  }

  Expr opened(const Expr& x) {
    if (x.known() || depth_left_ == 0) return x->logs;
    if (const auto seen = done_.find(x.key()); seen != done_.end()) return seen->second;
    --depth_left_;
    const Expr found = x->kind == Kind::map ? open_map(x) : open_array(x);
    ++depth_left_;
    return done_[x.key()] = found ? broadcast(found, x.size()) : found;
  }

  Expr term(const Expr& x) {
    has_signed_terms_ = has_signed_terms_ || x.range().low < 0 || x->logs;
    if (Expr found = opened(x)) return found;
    return x.is(Op::subtract) && x.arg(0).is_all(1) ? log1p(-x.arg(1)) : log(x);
  }

  bool any_opens(std::span<const Expr> args) {
    return std::ranges::any_of(args, [&](const Expr& arg) { return static_cast<bool>(opened(arg)); });
  }

  Expr open_array(const Expr& x) {
    if (is_special(x, "normal_cdf")) return log_normal_cdf(x.arg(0));
    if (x->kind == Kind::reduce && x->op == Op::multiply) return sum(term(x.arg(0)), x.size());
    if (x->kind == Kind::reduce) {
      if (x->op == Op::logaddexp || !opened(x.arg(0))) return {};
      return reduce(x->op == Op::add ? Op::logaddexp : x->op, term(x.arg(0)), x.size());
    }
    if (x->kind == Kind::pick) return opened(x.arg(0)) ? pick(opened(x.arg(0)), x.arg(1)) : Expr();
    if (x->kind == Kind::matmul) return is_thorough_ && any_opens(x->args) ? open_product(x) : Expr();
    if ((x->kind != Kind::gather && x->kind != Kind::concat) || !any_opens(x->args)) return {};
    std::vector<Expr> logs;
    for (const Expr& piece : x->args) logs.push_back(opened(piece) ? opened(piece) : log(piece));
    return rebuild(x, std::move(logs));
  }

  // Only with a vector, as for densities times their weights: the terms of a full product would be too many.
  Expr open_product(const Expr& x) {
    const auto [rows, inner, columns, turns_left, turns_right] = x->dimensions;
    if (rows > 1 && columns > 1) return {};
    const Expr left = term(x.arg(0)), right = term(x.arg(1));
    if (columns == 1) return logsumexp((turns_left ? transpose(left, inner, rows) : left) + tile(right, rows), rows);
    return logsumexp(tile(left, columns) + (turns_right ? right : transpose(right, inner, columns)), columns);
  }

  Expr open_map(const Expr& x) {
    const Expr &a = x.arg(0), &b = x->args.back();
    if (const Expr logit = logit_of_tanh(x)) return -softplus(-logit);
    switch (x->op) {
      case Op::exp: return a;
      case Op::inv_logit: return -softplus(-a);
      case Op::negate: return a.is(Op::expm1) ? other_tail(a.arg(0)) : Expr();
      case Op::expm1: return a + log1mexp(-a);
      case Op::softplus: return is_thorough_ ? select(less(a, -40.0), a, log(x)) : Expr();
      case Op::sqrt: return opened(a) ? 0.5 * opened(a) : Expr();
      case Op::square: return opened(a) ? 2.0 * term(a) : Expr();
      case Op::power: return opened(a) || a.range().low >= 0 ? times_or_zero(b, term(a)) : Expr();
      case Op::multiply: return any_opens(x->args) ? term(a) + term(b) : Expr();
      case Op::divide: return any_opens(x->args) ? term(a) - term(b) : Expr();
      case Op::min:
      case Op::max: return any_opens(x->args) ? map(x->op, {term(a), term(b)}) : Expr();
      case Op::select: return any_opens(std::span(x->args).subspan(1)) ? select(a, term(x.arg(1)), term(b)) : Expr();
      case Op::add:
        return (is_thorough_ ? any_opens(x->args) : opened(a) && opened(b)) ? logaddexp(term(a), term(b)) : Expr();
      case Op::subtract:
        if (a.is_all(1)) return complement(b);
        if (b.is_all(1) && a.is(Op::exp)) return a.arg(0) + log1mexp(-a.arg(0));
        return opened(a) && opened(b) ? log_of_difference(term(a), term(b)) : Expr();
      default: return {};
    }
  }

  Expr complement(const Expr& p) {
    if (p.known() || depth_left_ == 0) return {};
    if (const Expr logit = logit_within(p)) return -softplus(logit);
    if (p.is(Op::subtract) && p.arg(0).is_all(1)) return opened(p.arg(1)) ? opened(p.arg(1)) : log(p.arg(1));
    if (p.is(Op::divide) && p.arg(1).is(Op::add) && opened(p)) {  // a share: a / (a + b)
      for (const std::size_t k : {0, 1}) {
        if (p.arg(1).arg(k).key() == p.arg(0).key()) return term(p.arg(1).arg(1 - k)) - term(p.arg(1));
      }
    }
    if (p.is(Op::subtract) && opened(p.arg(0)) && opened(p.arg(1))) {  // what lies outside two bounds
      if (const Expr above = complement(p.arg(0))) return logaddexp(above, term(p.arg(1)));
    }
    // The log of a sum or a product is no nearer to 0 than rounding lets the number itself be to 1.
    const bool is_arithmetic = p.is(Op::add) || p.is(Op::subtract) || p.is(Op::multiply) || p.is(Op::divide);
    const Expr own = is_arithmetic ? Expr() : opened(p);
    if (!own || p->kind != Kind::concat) return own ? other_tail(own) : own;
    std::vector<Expr> logs;
    for (const Expr& piece : p->args) logs.push_back(opened(piece) ? other_tail(opened(piece)) : log1p(-piece));
    return concat(std::move(logs));
  }

  bool is_thorough_, has_signed_terms_ = false;
  int depth_left_;
  KeyMap<Expr> done_;
};

}  // namespace

Expr logit_within(const Expr& p) {
  return within(p, [](const Expr& e) { return e.is(Op::inv_logit) ? e.arg(0) : logit_of_tanh(e); });
}

Expr probit_within(const Expr& p) {
  return within(p, [](const Expr& e) { return e->special && e->special->name == "normal_cdf" ? e.arg(0) : Expr(); });
}

Expr log_of(const Expr& x) {
  if (x.known()) return log(x);
  if (repeats_a_shorter_array(x)) return gather(log_of(x.arg(0)), x->index);
  if (Expr found = LogOpener(false).of(x)) return found;
  return x.is(Op::subtract) && x.arg(0).is_all(1) ? log_complement(x.arg(1)) : log(x);
}

Expr log_complement(const Expr& p) {
  if (repeats_a_shorter_array(p)) return gather(log_complement(p.arg(0)), p->index);
  const Expr found = LogOpener(false).of_complement(p);
  return found ? found : log1p(-p);
}

bool has_log_complement(const Expr& p) { return static_cast<bool>(LogOpener(false).of_complement(p)); }

Expr with_logs_opened(const Expr& log_density) {
  const auto is_log = [](const Expr& node) { return node.is(Op::log) || node.is(Op::log1p); };
  const auto holds_terms = [&](const Expr& node) {
    return !is_log(node) && !node.is(Op::exp) && !node->special && !node->custom;
  };
  Substitution opened;
  for (const Expr& node : topological({&log_density, 1}, holds_terms)) {
    if (!is_log(node)) continue;
    const Expr& x = node.arg(0);
    LogOpener opener(true);
    const Expr found = node.is(Op::log) ? opener.of(x) : x.is(Op::negate) ? opener.of_complement(x.arg(0)) : Expr();
    if (found) opened.set(node, broadcast(found, node.size()));
  }
  return opened(log_density);
}

}  // namespace bmod
