#include "api/values_in.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lang/base/dates.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/spelling.hpp"
#include "lang/values/levels.hpp"
#include "lang/values/list.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod::api {
namespace {

class Intake {
 public:
  Intake(const bmod_value& given, std::string name, std::size_t depth)
      : given_(given), name_(std::move(name)), depth_(depth) {}

  Value value() const {
    require(depth_ < limits::nesting, "is nested too deeply");
    switch (given_.kind) {
      case BMOD_NOTHING: return missing;
      case BMOD_NUMBERS:
      case BMOD_BOOLEANS:
      case BMOD_TEXTS:
      case BMOD_TIMES: return array();
      case BMOD_RECORD: return record();
      case BMOD_LIST: return list();
      default: fail("is of no known kind");
    }
  }

 private:
  [[noreturn]] void fail(std::string_view fault) const {
    throw UsageError("{} {}", name_.empty() ? "the data" : "`" + name_ + "`", fault);
  }
  void require(bool holds, std::string_view fault) const {
    if (!holds) fail(fault);
  }

  std::span<const bmod_value> items() const {
    require(given_.count == 0 || given_.items != nullptr, "has no items");
    return {given_.items, given_.count};
  }

  Value record() const {
    Record record{.from_file = true, .has_keys = true, .by_rows = (given_.flags & BMOD_BY_ROWS) != 0};
    std::set<std::string> seen;
    for (const bmod_value& item : items()) {
      require(item.name != nullptr, "has an item with no name");
      const std::string field = composed(item.name);
      if (!seen.insert(field).second) fail(fmt::format("has the name `{}` twice", field));
      record.add(field, Intake(item, name_.empty() ? field : name_ + "." + field, depth_ + 1).value());
    }
    return record;
  }

  Value list() const {
    std::vector<Value> values;
    for (const bmod_value& item : items())
      values.push_back(Intake(item, fmt::format("{}[{}]", name_, values.size() + 1), depth_ + 1).value());
    return std::make_shared<List>(std::move(values));
  }

  Array array() const {
    if (given_.rank > limits::axes) fail(fmt::format("has {} axes, and the limit is {}", given_.rank, limits::axes));
    require(given_.rank == 0 || given_.shape != nullptr, "has no shape");
    Array array;
    double size = 1;
    for (std::size_t k = 0; k < given_.rank; ++k) {
      limits::check_array_size(static_cast<double>(given_.shape[k]));
      limits::check_array_size(size *= static_cast<double>(given_.shape[k]));
      array.shape.push_back(axis(k));
    }
    require(size == 0 || given_.numbers != nullptr, "has no numbers");
    std::vector<double> numbers(given_.numbers, given_.numbers + size_of(array.shape));
    for (double& number : numbers) number = std::isnan(number) ? missing : number;
    if (given_.kind == BMOD_BOOLEANS) {
      array.element = Element::boolean;
      require(std::ranges::all_of(numbers, [](double x) { return x == 0 || x == 1 || is_missing(x); }),
              "holds a truth value that is not 0 or 1");
    } else if (given_.kind != BMOD_NUMBERS) {
      array.element = Element::text;
      const std::vector<double> codes = given_.kind == BMOD_TEXTS ? code_texts(numbers) : code_times(numbers);
      if (given_.rank > 0 && !codes.empty()) array.why_text = column_of(codes);
    }
    array.data = Expr(std::move(numbers));
    return array;
  }

  Axis axis(std::size_t k) const {
    const std::size_t length = given_.shape[k];
    if (given_.labels == nullptr || given_.labels[k].kind == BMOD_NOTHING) return length;
    const bmod_value& given = given_.labels[k];
    require(given.kind != BMOD_RECORD && given.kind != BMOD_LIST && given.rank == 1, "has labels that are no vector");
    const Array labels = Intake(given, name_, depth_ + 1).value().array("");
    require(labels.data.size() == length, "has an axis with too many labels, or too few");
    require(
        std::ranges::all_of(labels.data.values(), [](double x) { return std::abs(x) <= 0x1p53 && x == std::floor(x); }),
        "has a label that is no text or whole number");
    return Axis::of_levels(labels.data->values, labels.element);
  }

  // These two put codes in place of the numbers, and give those of all the texts.
  std::vector<double> code_texts(std::vector<double>& positions) const {
    require(given_.count == 0 || given_.texts != nullptr, "has no texts");
    std::vector<double> codes;
    for (const char* text : std::span(given_.texts, given_.count)) {
      require(text != nullptr, "has a text that is NULL");
      codes.push_back(is_ascii(text) ? code_of(text) : code_of(composed(text)));
    }
    for (double& position : positions) {
      if (is_missing(position)) continue;
      const bool is_within = position >= 0 && position < static_cast<double>(codes.size());
      const auto whole = is_within ? static_cast<std::size_t>(position) : 0;
      require(is_within && static_cast<double>(whole) == position, "has a number that is the position of no text");
      position = codes[whole];
    }
    return codes;
  }

  std::vector<double> code_times(std::vector<double>& moments) const {
    constexpr double seconds_in_a_day = 86'400;
    std::unordered_map<double, double> known;
    std::vector<double> codes;
    for (double& moment : moments) {
      if (is_missing(moment)) continue;
      const auto [entry, is_new] = known.try_emplace(moment);
      if (is_new) {
        const std::optional<Date> date = date_after(moment / seconds_in_a_day);
        require(date.has_value(), "has a date outside the years 1 to 9999");
        entry->second = codes.emplace_back(code_of(date->iso()));
      }
      moment = entry->second;
    }
    return codes;
  }

  std::shared_ptr<const TextColumn> column_of(const std::vector<double>& codes) const {
    const bool are_times = given_.kind == BMOD_TIMES;
    const Diagnostic why_not_numbers{
        fmt::format("`{}` holds {}, such as {}, and not numbers", name_, are_times ? "dates" : "texts",
                    written(codes[0], Element::text)),
        are_times ? "days(...) turns dates into numbers" : "number(...) converts texts that spell numbers"};
    auto column = text_column(why_not_numbers, fmt::format("`{}`", name_), codes);
    if (are_times || (given_.flags & (BMOD_LEVELS | BMOD_RANKED)) == 0) return column;
    require(column->labels.size() == codes.size(), "has one of its levels twice");
    return with_order(*column, {codes, (given_.flags & BMOD_RANKED) != 0});
  }

  const bmod_value& given_;
  std::string name_;
  std::size_t depth_;
};

}  // namespace

Value value_from(const bmod_value& given, const std::string& name) { return Intake(given, name, 0).value(); }

}  // namespace bmod::api
