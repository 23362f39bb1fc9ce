// Dates are texts. These functions turn them into numbers, and back.
#include "lang/base/dates.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

using DatePart = double (*)(const Date&);

double days_of(const Date& date) { return date.days(); }
double year_of(const Date& date) { return int{std::chrono::year_month_day(date.day).year()}; }
double month_of(const Date& date) { return unsigned{std::chrono::year_month_day(date.day).month()}; }
double day_of(const Date& date) { return unsigned{std::chrono::year_month_day(date.day).day()}; }
double weekday_of(const Date& date) { return std::chrono::weekday(date.day).iso_encoding(); }
double iso_of(const Date& date) { return code_of(date.iso()); }

std::optional<DateOrder> given_order(const Bound& call) {
  if (!call.has("order")) return std::nullopt;
  const std::string order = call.string("order");
  if (order == "dmy") return DateOrder::dmy;
  if (order == "mdy") return DateOrder::mdy;
  if (order == "ymd") return DateOrder::ymd;
  throw wrong_argument(call, "order", "\"dmy\", \"mdy\" or \"ymd\"");
}

// A text that is a date in one order only.
struct Witness {
  double code;
  DateOrder order;
};

std::optional<Witness> first_witness(std::span<const double> codes) {
  for (const double code : codes) {
    if (is_missing(code)) continue;
    poll_interrupt();
    const bool is_dmy = date_in(text_of(code), DateOrder::dmy).has_value();
    if (is_dmy != date_in(text_of(code), DateOrder::mdy).has_value())
      return Witness{code, is_dmy ? DateOrder::dmy : DateOrder::mdy};
  }
  return std::nullopt;
}

class DateColumn {
 public:
  DateColumn(const Bound& call, Array x) : call_(call), x_(std::move(x)), order_(given_order(call)) {}

  Expr parts(DatePart part) {
    std::vector<double> values = x_.data->values;
    std::unordered_map<double, double> seen;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_missing(values[i])) continue;
      const auto [entry, is_new] = seen.try_emplace(values[i]);
      if (is_new) entry->second = part_at(i, part);
      values[i] = entry->second;
    }
    return Expr(std::move(values));
  }

 private:
  double part_at(std::size_t i, DatePart part) {
    poll_interrupt();
    const std::string& text = text_of(x_.data.value(i));
    if (!order_) {
      const std::optional<Date> dmy = date_in(text, DateOrder::dmy), mdy = date_in(text, DateOrder::mdy);
      if (!dmy && !mdy) throw no_date(i);
      if (dmy && mdy && part(*dmy) == part(*mdy)) return part(*dmy);
      // Some rows of a file's column are read as all of it would be.
      witness_ = first_witness(x_.data.values());
      if (!witness_ && x_.why_text) witness_ = first_witness(x_.why_text->labels);
      if (!witness_) {
        throw fault(i, fmt::format("could be {} or {}", dmy->iso(), mdy->iso()))
            .hint("add order=\"dmy\" if the day comes first, or order=\"mdy\" if the month does");
      }
      order_ = witness_->order;
    }
    const std::optional<Date> date = date_in(text, *order_);
    if (!date) throw no_date(i);
    return part(*date);
  }

  Error no_date(std::size_t i) const {
    const auto fits = [&](DateOrder order) { return date_in(text_of(x_.data.value(i)), order).has_value(); };
    if (witness_ && (fits(DateOrder::dmy) || fits(DateOrder::mdy))) {
      return fault(i, fmt::format("has its day and month the other way round from {}",
                                  written(witness_->code, Element::text)))
          .hint("a column has one order; correct the dates that are written in the other");
    }
    if (call_.has("order")) return fault(i, fmt::format("is not a date with order=\"{}\"", call_.string("order")));
    if (fits(DateOrder::ymd)) return fault(i, "is a date only if its year comes first").hint("add order=\"ymd\"");
    return fault(i, "is not a date")
        .hint("dates are like 2024-03-31, 31/03/2024 or 31 March 2024; name a missing value with read(..., na=)");
  }

  Error fault(std::size_t i, std::string_view complaint) const {
    const std::string place = x_.shape.empty() ? "" : " at " + subscript(x_.shape, i);
    return argument_error(call_, "x",
                          fmt::format("is {}{}, which {}", written(x_.data.value(i), Element::text), place, complaint));
  }

  const Bound& call_;
  Array x_;
  std::optional<DateOrder> order_;
  std::optional<Witness> witness_;
};

template <DatePart part>
double part_after(const double* days) {
  const std::optional<Date> date = date_after(days[0]);
  return date ? part(*date) : is_missing(days[0]) ? missing : not_a_number;
}

constexpr std::string_view digits_hint =
    "for dates like 20240331 pass text(x), and for a spreadsheet's serial numbers, like 45382, date(x - 25569)";

Expr parts_of_texts(const Bound& call, Array x, DatePart part) {
  require_known(call, "x");
  return DateColumn(call, std::move(x)).parts(part);
}

// Of a date, or of a count of days since 1970-01-01.
template <DatePart part, Element element = Element::number>
Value date_part(const Bound& call) {
  static const Special of_count{find_builtin(call.callee())->name(), part_after<part>, nullptr, {.whole = true}};
  const Array x = call.array("x");
  if (x.element == Element::text) return Array{parts_of_texts(call, x, part), x.shape, element};
  for (std::size_t i = 0; x.data.known() && i < x.data.size(); ++i) {
    if (is_missing(x.data.value(i)) || date_after(x.data.value(i))) continue;
    throw argument_error(call, "x", fmt::format("is {}, which as days since 1970 is no date", written(x.data.value(i))))
        .hint("{}", digits_hint);
  }
  return Array{bmod::call(of_count, {x.data}), x.shape, element};
}

Value days_since_1970(const Bound& call) {
  const Array x = call.array("x");
  if (x.element != Element::text && !all_missing(x.data))
    throw wrong_argument(call, "x", "dates, as texts").hint("{}", digits_hint);
  return Array{parts_of_texts(call, x, days_of), x.shape};
}

constexpr std::array date_builtins{
    Builtin{"days(x, order=)", "Dates",
            "The days from 1970-01-01 to a date, with a fraction for a time. Where no date of x tells the day from the "
            "month, `order` does: \"dmy\", \"mdy\" or \"ymd\".",
            "days([\"2024-03-31\", \"1 April 2024\"])", days_since_1970},
    Builtin{"date(x, order=)", "Dates", "A count of days since 1970-01-01, or a date in any spelling, as ISO text.",
            "date(days(\"2024-02-28\") + 2)", date_part<iso_of, Element::text>},
    Builtin{"year(x, order=)", "Dates", "The year of a date, or of a count of days.", "year(\"31/03/2024\")",
            date_part<year_of>},
    Builtin{"month(x, order=)", "Dates", "Its month, from 1 to 12.", "month(\"04/03/2024\", order=\"dmy\")",
            date_part<month_of>},
    Builtin{"day(x, order=)", "Dates", "Its day of the month, from 1 to 31.", "day(\"2024-03-31\")", date_part<day_of>},
    Builtin{"weekday(x, order=)", "Dates", "Its day of the week, from 1 for Monday to 7 for Sunday.",
            "weekday(\"2024-03-31\")", date_part<weekday_of>},
};

}  // namespace

std::span<const Builtin> date_functions() { return date_builtins; }

}  // namespace bmod
