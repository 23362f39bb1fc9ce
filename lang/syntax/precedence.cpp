// Phrases to expressions. This is where operators get their precedence.
#include <algorithm>
#include <array>

#include "lang/base/decimal.hpp"
#include "lang/base/limits.hpp"
#include "lang/syntax/phrases.hpp"

namespace bmod::syntax {
namespace {

// Loosest first.
enum Level : std::uint8_t {
  disjoining,
  conjoining,
  denying,
  comparing,
  ranging,
  adding,
  multiplying,
  negating,
  raising
};

Level level_of(Operator op) {
  if (op <= Operator::logical_and) return op == Operator::logical_or ? disjoining : conjoining;
  if (op <= Operator::range) return op == Operator::range ? ranging : comparing;
  return op <= Operator::subtract ? adding : op == Operator::power ? raising : multiplying;
}

Span joined(Span first, Span last) { return {first.source, first.begin, last.end}; }

std::string unescaped(std::string_view quoted) {
  constexpr std::string_view escapes = "nt\"\\", meanings = "\n\t\"\\";
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    const std::size_t escape = quoted[i] == '\\' ? escapes.find(quoted[i + 1]) : std::string_view::npos;
    text += escape == std::string_view::npos ? quoted[i] : meanings[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return text;
}

double number_of(Span span) {
  std::string digits(span.text());
  std::erase(digits, '_');
  if (const std::optional<double> value = decimal_in(digits)) return *value;
  throw Error("the number {} is out of range: numbers lie between 1e-323 and 1e308 in size", span.text()).at(span);
}

Expression word_of(Span span) {
  const std::string word(span.text());
  if (word == "true" || word == "false")
    return {.kind = Expression::Kind::truth, .span = span, .number = word == "true" ? 1.0 : 0.0};
  if (word == "missing") return {.kind = Expression::Kind::gap, .span = span};
  return {.kind = Expression::Kind::name, .name = word, .span = span};
}

Expression wrapped(Expression::Kind kind, Span span, Expression first) {
  Expression outer{.kind = kind, .span = span};
  outer.operands.push_back(std::move(first));
  return outer;
}

Expression build(const Phrase& phrase, std::size_t depth);

void add_operands(Expression& expression, std::span<const Phrase> phrases, std::size_t depth) {
  for (const Phrase& phrase : phrases) {
    if (phrase.tag == Tag::comprehension_tail) {
      expression.kind = Expression::Kind::comprehension;
      add_operands(expression, phrase.children, depth);
    } else if (phrase.tag == Tag::given) {
      Expression& last = expression.operands.back();
      const Span span = joined(last.span, phrase.span);
      last = wrapped(Expression::Kind::given, span, std::move(last));
      last.operands.push_back(build(phrase.children[0], depth));
    } else {
      expression.operands.push_back(build(phrase, depth));
    }
  }
}

// Reads one flat list of operands and operators.
class Climber {
 public:
  Climber(std::span<const Phrase> phrases, std::size_t depth) : rest_(phrases), depth_(depth) {}

  Expression climb(Level loosest) {
    if (++depth_ > 2 * limits::nesting) fail_nesting(rest_.front().span);
    Expression left = operand();
    while (const std::optional<Level> level = next_level()) {
      if (*level < loosest) break;
      left = chain(std::move(left), *level);
    }
    --depth_;
    return left;
  }

 private:
  const Phrase& take() {
    const Phrase& first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  std::optional<Level> next_level() const {
    return rest_.empty() ? std::nullopt : std::optional(level_of(operator_spelt(rest_.front().span.text())));
  }

  Expression chain(Expression first, Level level) {
    const Span start = first.span;
    Expression result =
        wrapped(level == comparing ? Expression::Kind::comparison : Expression::Kind::chain, start, std::move(first));
    while (next_level() == level) {
      const Span sign = take().span;
      if (level == ranging && !result.operators.empty()) {
        throw Error("a range has two ends and no step")
            .hint("for other steps write 2 * (1..5), or linspace(a, b, n)")
            .at(sign);
      }
      result.operators.push_back(operator_spelt(sign.text()));
      result.operands.push_back(climb(level == raising ? raising : static_cast<Level>(level + 1)));
    }
    result.span = joined(start, result.operands.back().span);
    return result;
  }

  Expression operand() {
    const Phrase& first = take();
    if (first.tag != Tag::prefix) return with_suffixes(build(first, depth_));
    const std::string_view sign = first.span.text();
    Expression inner = climb(sign == "not" ? denying : negating);
    const Span span = joined(first.span, inner.span);
    if (sign == "+") return inner;
    if (sign == "-" && inner.kind == Expression::Kind::number)
      return {.kind = Expression::Kind::number, .span = span, .number = -inner.number};
    return wrapped(sign == "not" ? Expression::Kind::negation : Expression::Kind::minus, span, std::move(inner));
  }

  Expression with_suffixes(Expression base) {
    for (std::size_t depth = depth_; !rest_.empty() && rest_.front().tag != Tag::infix; ++depth) {
      const Phrase& suffix = take();
      if (depth > 2 * limits::nesting) fail_nesting(suffix.span);
      const Span span = joined(base.span, suffix.span);
      if (suffix.tag == Tag::field && base.span.text().find_first_not_of("0123456789") == std::string_view::npos)
        throw Error("`.` cannot be used here").hint("a decimal point needs a digit after it, as in 2.0").at(span);
      base = wrapped(suffix.tag == Tag::call    ? Expression::Kind::call
                     : suffix.tag == Tag::index ? Expression::Kind::index
                                                : Expression::Kind::field,
                     span, std::move(base));
      if (suffix.tag == Tag::field) {
        base.name = suffix.children[0].span.text();
      } else {
        add_operands(base, suffix.children, depth);
      }
    }
    return base;
  }

  std::span<const Phrase> rest_;
  std::size_t depth_;
};

Expression build_labelled(const Phrase& phrase, std::size_t depth) {
  const Phrase& label = phrase.children[0];
  Expression value = phrase.children.size() > 1 ? build(phrase.children[1], depth) : Expression{.span = label.span};
  value.label = label.tag == Tag::text ? unescaped(label.span.text()) : std::string(label.span.text());
  return value;
}

Expression build_composite(Expression::Kind kind, const Phrase& phrase, std::size_t depth) {
  Expression composite{.kind = kind, .span = phrase.span};
  add_operands(composite, phrase.children, depth);
  for (std::size_t k = 0; kind == Expression::Kind::lambda && k + 1 < composite.operands.size(); ++k) {
    Expression& parameter = composite.operands[k];
    parameter = {.label = parameter.name, .span = parameter.span};
  }
  if (kind == Expression::Kind::lambda) check_distinct_labels(composite.operands);
  return composite;
}

Expression build(const Phrase& phrase, std::size_t depth) {
  switch (phrase.tag) {
    case Tag::word: return word_of(phrase.span);
    case Tag::number: return {.kind = Expression::Kind::number, .span = phrase.span, .number = number_of(phrase.span)};
    case Tag::text: return {.kind = Expression::Kind::text, .name = unescaped(phrase.span.text()), .span = phrase.span};
    case Tag::labelled: return build_labelled(phrase, depth);
    case Tag::list: return build_composite(Expression::Kind::list, phrase, depth);
    case Tag::record: return build_composite(Expression::Kind::record, phrase, depth);
    case Tag::conditional: return build_composite(Expression::Kind::conditional, phrase, depth);
    case Tag::lambda: return build_composite(Expression::Kind::lambda, phrase, depth);
    case Tag::whole_axis: return {.kind = Expression::Kind::whole_axis, .span = phrase.span};
    case Tag::group: {
      Expression inner = build(phrase.children[0], depth);
      inner.parenthesised = true;
      inner.span = phrase.span;
      return inner;
    }
    default: return Climber(phrase.children, depth).climb(disjoining);
  }
}

}  // namespace

Expression build_expression(const Phrase& phrase) { return build(phrase, 0); }

}  // namespace bmod::syntax
