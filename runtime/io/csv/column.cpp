#include "runtime/io/csv/column.hpp"

#include <algorithm>
#include <utility>

#include "lang/base/dates.hpp"
#include "lang/base/spelling.hpp"
#include "lang/base/text.hpp"
#include "runtime/io/amounts.hpp"
#include "runtime/io/labels.hpp"

namespace bmod::csv {
namespace {

// A cell as a message quotes it: on one line, and cut short between characters.
std::string excerpt(std::string_view cell) {
  std::size_t length = std::min({cell.size(), cell.find_first_of("\r\n"), std::size_t{60}});
  while (length < cell.size() && (cell[length] & 0xC0) == 0x80) ++length;
  return fmt::format("{}{}", cell.substr(0, length), length < cell.size() ? "..." : "");
}

Readings readings_with_unit(std::string_view cell) {
  const Readings readings = readings_of(cell);
  return readings.is_number() ? readings : amount_in(cell).readings;
}

}  // namespace

MissingMarks::MissingMarks(const std::optional<std::vector<std::string>>& given) : replaced_(given.has_value()) {
  for (const std::string& mark : given.value_or(std::vector<std::string>())) {
    given_.emplace_back(trimmed(mark), readings_of(trimmed(mark)));
  }
}

// A whole number is matched by its value, so that na="-999" also finds -999.0.
bool MissingMarks::is_given(std::string_view cell, const Readings& readings) const {
  const double value = std::isnan(readings.with_point) ? readings.with_comma : readings.with_point;
  return std::ranges::any_of(given_, [&](const auto& mark) {
    return cell == mark.first || (!is_ascii(mark.first) && composed(cell) == mark.first) ||
           (value == mark.second.with_point && value == mark.second.with_comma);
  });
}

bool MissingMarks::is_usual(std::string_view cell) const {
  const auto is_spelt = [&](std::string_view mark) { return equal_in_any_case(cell, mark); };
  return !replaced_ && (cell == "NA" || is_spelt("n/a") || is_spelt("#n/a") || is_spelt("nan") || is_spelt("null"));
}

Column::Column(std::string name, const TextFile& file, const MissingMarks& marks, std::size_t expected_rows)
    : name_(std::move(name)), file_(&file), marks_(&marks) {
  values_.reserve(expected_rows);
}

bool Column::holds_only_whole_numbers() const {
  return is_numbers() && std::ranges::all_of(values_, [](double x) { return is_missing(x) || x == std::floor(x); });
}

void Column::add(const Cell& cell, std::size_t line) {
  const std::string_view text = cell.quoted ? trimmed(cell.raw) : cell.raw;
  const Readings readings = readings_of(text);
  double& value = values_.emplace_back(missing);
  if (text.empty() || (marks_->has_given() && marks_->is_given(text, readings))) return;
  if (readings.is_number()) {
    value = note_number(readings, text, line);
  } else if (marks_->is_usual(text)) {
    if (text == "NA" && !cell.quoted) census_.bare_na.note(text, line);
  } else if (equal_in_any_case(text, "true") || equal_in_any_case(text, "false")) {
    census_.booleans.note(text, line);
    value = equal_in_any_case(text, "true") ? 1 : 0;
  } else {
    value = note_text(cell, text, readings.is_code, line);
  }
}

double Column::note_text(const Cell& cell, std::string_view text, bool is_code, std::size_t line) {
  // After one text the column is text, whatever amounts it holds.
  if (const Amount amount = census_.texts ? Amount() : amount_in(text); amount.readings.is_number()) {
    const double value = note_number(amount.readings, text, line);
    if (amount.is_accounting) census_.accounting.note(text, line);
    if (amount.unit.empty()) return value;
    if (!census_.amounts) unit_ = amount.unit;
    (amount.unit == unit_ ? census_.amounts : census_.other_units).note(text, line);
    nonzero_amounts_ += value != 0 ? 1 : 0;
    return value;
  }
  (is_code ? census_.codes : census_.texts).note(text, line);
  if (!cell.quoted) census_.bare_texts.note(text, line);
  return not_a_number;
}

double Column::note_number(const Readings& readings, std::string_view text, std::size_t line) {
  const double point = readings.with_point, comma = readings.with_comma;
  Sighting& kind = point == comma                      ? census_.plain
                   : std::isnan(comma)                 ? census_.point_only
                   : std::isnan(point)                 ? census_.comma_only
                   : std::abs(point) < std::abs(comma) ? census_.point_or_group
                                                       : census_.comma_or_group;
  kind.note(text, line);
  return std::isnan(point) ? comma : point;
}

Diagnostic Column::about(const Sighting& sighting, std::string_view complaint, std::string hint) const {
  return {fmt::format("{}, line {}, column `{}`: \"{}\" {}", file_->name(), sighting.line, name_,
                      excerpt(sighting.cell), complaint),
          std::move(hint)};
}

// Among amounts of money a bare number is more of the same, but among percentages 30 could be 30% or 3000%.
std::optional<Diagnostic> Column::why_not_one_unit() const {
  if (census_.other_units) {
    return about(census_.other_units,
                 fmt::format("has another unit than \"{}\" on line {}, so the column is text",
                             excerpt(census_.amounts.cell), census_.amounts.line),
                 "convert the amounts to one unit");
  }
  const auto is_nonzero = [](double x) { return x != 0 && !is_missing(x); };
  if (unit_ != "%" || std::cmp_equal(std::ranges::count_if(values_, is_nonzero), nonzero_amounts_)) return std::nullopt;
  return about(census_.amounts, "is a percentage among numbers that have no %, so the column is text",
               "write all of them with %, or none");
}

std::optional<Diagnostic> Column::why_not_numbers() const {
  const Sighting none;
  const Sighting& other_mark = decimal_.mark == ',' ? census_.point_only : census_.comma_only;
  const Sighting& odd_boolean = census_.has_numbers() ? census_.booleans : none;
  const Sighting* first = std::ranges::min({&census_.texts, &odd_boolean, &other_mark, &census_.codes}, {},
                                           [](const Sighting* kind) { return *kind ? kind->line : SIZE_MAX; });
  if (!*first && census_.accounting && census_.accounting.count == census_.numbers())
    return about(census_.accounting, "is not a number: the column holds labels", "write a negative number as -3.5");
  if (!*first) return why_not_one_unit();
  if (first == &census_.codes) {
    return about(*first, "is a code, whose digits a number would lose, so the column is text",
                 "number(...) converts it, if these are quantities");
  }
  if (first == &other_mark) {
    return about(*first, fmt::format("is not a number in a file whose decimal mark is \"{}\"", decimal_.mark),
                 "a file has one decimal mark; correct the cell, or give the mark with decimal=");
  }
  if (!census_.has_numbers() && (date_in(first->cell, DateOrder::dmy) || date_in(first->cell, DateOrder::mdy)))
    return about(*first, "is not a number: the column holds dates", "days(x) counts their days since 1970-01-01");
  if (!census_.has_numbers() && first->cell.find_first_of("123456789") == std::string_view::npos) {
    return about(
        *first, "is not a number: the column holds labels",
        fmt::format("compare it with a label, as in x == \"{}\", or let it pick from an array, as in effect[x]",
                    excerpt(first->cell)));
  }
  if (first->cell.find_first_of("123456789") != std::string_view::npos) {
    return about(
        *first, "is not a number, so the column is text",
        "write numbers plainly, without units or other signs; if this stands for a missing value, name it with na=");
  }
  return about(*first, "is not a number, so the column is text",
               fmt::format("if it stands for a missing value, write read(\"{}\", na=\"{}\")", file_->name(),
                           excerpt(first->cell)));
}

std::optional<Diagnostic> Column::why_unsure() const {
  if (why_text_) {
    if (!census_.bare_na || !census_.bare_texts || !census_.texts) return std::nullopt;
    if (census_.has_numbers()) {
      return Diagnostic{fmt::format("{}; and the NA on line {} could then be a label or a missing value",
                                    why_text_->message, census_.bare_na.line),
                        "list all that stands for a missing value, as in na=[\"NA\", \"closed\"]"};
    }
    return about(
        census_.bare_na, "among texts could be a label or a missing value",
        fmt::format("write read(\"{}\", na=\"NA\") if it is missing, or na=\"\" if it is a label", file_->name()));
  }
  const bool comma_is_unsure = decimal_.comma_is_unsure && census_.comma_or_group;
  if (!comma_is_unsure && !(decimal_.point_is_unsure && census_.point_or_group)) return std::nullopt;
  const Sighting& unsure = comma_is_unsure ? census_.comma_or_group : census_.point_or_group;
  const Readings readings = readings_with_unit(unsure.cell);
  return about(
      unsure, fmt::format("could be {} or {}", written(readings.with_point), written(readings.with_comma)),
      fmt::format("write read(\"{}\", decimal=\".\") for the first, or decimal=\",\" for the second", file_->name()));
}

std::optional<Diagnostic> Column::doubt() const {
  if (!is_numbers() || !census_.accounting) return std::nullopt;
  return about(census_.accounting, "is read as a negative number, as in accounts",
               "if it means something else, correct it in the file");
}

bool Column::settle(const DecimalMark& decimal) {
  decimal_ = decimal;
  why_text_ = why_not_numbers();
  fault_ = why_unsure();
  return why_text_ || (!fault_ && (decimal.mark == ',' && (census_.point_or_group || census_.comma_or_group)));
}

double Column::code_for(const Cell& cell) {
  constexpr std::size_t most_remembered = 4096;
  std::string text = cell.text();
  if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
  const double code = labels_.emplace_back(code_of(composed(text)));
  if (codes_.size() < most_remembered) codes_.emplace(std::move(text), code);
  return code;
}

void Column::revise(std::size_t row, const Cell& cell) {
  const std::string_view text = trimmed(cell.raw);
  double& value = values_[row];
  if (!why_text_) {
    if (!is_missing(value)) value = readings_with_unit(text).with(decimal_.mark);
    return;
  }
  // Among texts the usual marks are labels, but for a bare NA.
  const bool is_label = census_.texts && marks_->is_usual(text) && (cell.quoted || text != "NA");
  if (is_label || !is_missing(value)) value = code_for(cell);
}

Value Column::finish(std::size_t rows) && {
  if (fault_) return std::make_shared<Fault>(*fault_, rows);
  values_.resize(rows);
  Array column{Expr(std::move(values_)), {rows}, census_.booleans ? Element::boolean : Element::number};
  if (why_text_) {
    column.element = Element::text;
    column.why_text =
        text_column(*why_text_, fmt::format("the column `{}` of {}", name_, file_->name()), std::move(labels_));
  }
  return column;
}

}  // namespace bmod::csv
