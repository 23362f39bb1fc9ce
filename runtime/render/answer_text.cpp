#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/render/answer_layout.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod {
namespace {

using Row = std::vector<std::string>;
using Blocks = std::vector<AnswerLayout::Block>;
using Digits = std::optional<int>;

constexpr std::size_t most_rows = 40, most_columns = 12;

// What follows an answer's name: the rest of its line, and the lines below.
struct Layout {
  std::string headline;
  Blocks body = {};
};

Blocks operator+(Blocks above, const Blocks& below) {
  above.insert(above.end(), below.begin(), below.end());
  return above;
}

// All of 0..count-1, or the first and the last few with a gap, which is nullopt.
std::vector<std::optional<std::size_t>> abridged(std::size_t count, std::size_t most) {
  std::vector<std::optional<std::size_t>> kept;
  for (std::size_t i = 0; i < count; ++i) {
    if (count > most && i == most / 2) {
      kept.emplace_back();
      i = count - most / 4;
    }
    kept.emplace_back(i);
  }
  return kept;
}

// A table of `count` rows below a heading, abridged.
Blocks table(Row heading, std::size_t count, const std::function<Row(std::size_t)>& row) {
  std::vector<Row> rows;
  const bool has_heading = !heading.empty();
  if (has_heading) rows.push_back(std::move(heading));
  for (const auto i : abridged(count, most_rows)) rows.push_back(i ? row(*i) : Row{"..."});
  Blocks blocks{{"", std::move(rows), has_heading}};
  if (count > most_rows) blocks.push_back({fmt::format("({} rows)", count)});
  return count > 0 || has_heading ? blocks : Blocks();
}

double error_of(const Array& array, std::size_t i) { return array.data->errors.empty() ? 0 : array.data->errors[i]; }

std::string cell(const Array& array, std::size_t i, Digits digits, double spread = 0) {
  if (array.element != Element::number) return printable(written(array.data.value(i), array.element));
  return digits_that_hold(array.data.value(i), error_of(array, i), spread, digits);
}

std::string cell_with_error(const Array& array, std::size_t i, Digits digits, double spread = 0) {
  if (array.element == Element::number) return with_error(array.data.value(i), error_of(array, i), spread, digits);
  return cell(array, i, digits) + (error_of(array, i) > 0 ? " (too close to call)" : "");
}

std::string unquoted(std::string text) { return text.starts_with('"') ? text.substr(1, text.size() - 2) : text; }

std::string label(const Axis& axis, std::size_t i) {
  return unquoted(printable(written(axis.label(i), axis.element())));
}

std::string inline_array(const Array& array, Digits digits, std::size_t axis = 0, std::size_t position = 0) {
  if (axis == array.shape.size()) return cell_with_error(array, position, digits);
  const Axis& along = array.shape[axis];
  std::string text;
  for (const auto i : abridged(along.length(), most_rows)) {
    if (!text.empty()) text += ", ";
    if (i && !along.is_plain()) text += label(along, *i) + ": ";
    text += i ? inline_array(array, digits, axis + 1, position * along.length() + *i) : "...";
  }
  return along.is_plain() ? "[" + text + "]" : "{" + text + "}";
}

// A row for each position in all axes but the last; or, for a vector, for each element.
Blocks array_table(const Array& array, Digits digits) {
  if (array.shape.size() == 1) {
    return table({}, array.data.size(), [&](std::size_t i) {
      return Row{label(array.shape[0], i), cell_with_error(array, i, digits)};
    });
  }
  const Axis& last = array.shape.back();
  const Shape leading(array.shape.begin(), array.shape.end() - 1);
  const auto columns = abridged(last.length(), most_columns);
  Row heading{""};
  for (const auto j : columns) heading.push_back(j ? label(last, *j) : "...");
  return table(heading, size_of(leading), [&](std::size_t i) {
    Row row{printable(subscript(leading, i))};
    for (const auto j : columns) row.push_back(j ? cell_with_error(array, i * last.length() + *j, digits) : "...");
    return row;
  });
}

Blocks record_table(const Record& record, Digits digits) {
  Row heading;
  for (const std::string& name : record.names) heading.push_back(printable(name));
  return table(heading, *record.rows(), [&](std::size_t i) {
    Row row;
    for (const Value& column : record.values)
      row.push_back(column.boxed_array() ? unquoted(cell(*column.boxed_array(), i, digits)) : "?");
    return row;
  });
}

std::string family_text(const Summary& summary, bool with_parameters, Digits digits) {
  if (summary.family.empty()) return "";
  if (!with_parameters || summary.parameters.names.empty()) return " ~ " + summary.family;
  std::string text;
  for (std::size_t k = 0; k < summary.parameters.names.size(); ++k) {
    text += fmt::format("{}{}={}", k > 0 ? ", " : "", summary.parameters.names[k],
                        inline_array(summary.parameters.values[k].array("a parameter"), digits));
  }
  return fmt::format(" ~ {}({})", summary.family, text);
}

Row summary_cells(const Summary& summary, std::size_t i, Digits digits) {
  const double spread = summary.sd->data.value(i);
  const Array& ends = *summary.interval;
  const double coarser = std::max(error_of(ends, 2 * i), error_of(ends, 2 * i + 1));
  const auto end = [&](std::size_t k) {
    return digits_that_hold(ends.data.value(k), std::min(coarser, 30 * error_of(ends, k)), spread, digits);
  };
  const bool is_median_loose = error_of(*summary.median, i) > std::max(spread / 10, 3 * error_of(*summary.mean, i));
  return {cell_with_error(*summary.mean, i, digits, spread), cell(*summary.sd, i, digits),
          (is_median_loose ? cell_with_error : cell)(*summary.median, i, digits, spread),
          fmt::format("[{}, {}]", end(2 * i), end(2 * i + 1))};
}

Layout summary_layout(const Summary& summary, std::size_t room, Digits digits) {
  Layout layout{family_text(summary, true, digits)};
  if (display_width(layout.headline) > room) layout.headline = family_text(summary, false, digits);
  layout.headline = printable(layout.headline);
  const Row titles{"mean", "sd", "median", fmt::format("{:g}% interval", 100 * summary.level)};
  const bool has_numbers = summary.mean && summary.sd && summary.median && summary.interval;
  if (has_numbers && summary.mean->shape.empty()) {
    const Row cells = summary_cells(summary, 0, digits);
    std::string line;
    for (std::size_t k = 0; k < cells.size(); ++k)
      line += fmt::format("{}{} {}", k > 0 ? "   " : "", titles[k], cells[k]);
    layout.body = {{line}};
  } else if (has_numbers) {
    Row heading = titles;
    heading.insert(heading.begin(), "");
    layout.body = table(heading, summary.mean->data.size(), [&](std::size_t i) {
      Row row = summary_cells(summary, i, digits);
      row.insert(row.begin(), printable(subscript(summary.mean->shape, i)));
      return row;
    });
  }
  if (summary.pmf) {
    const Array& masses = summary.pmf->masses;
    const std::size_t count = summary.pmf->values.data.size();
    if (masses.shape.size() > 1)
      return {layout.headline, layout.body + (has_numbers ? Blocks() : array_table(masses, digits))};
    Index shown;
    std::ranges::copy_if(consecutive(count), std::back_inserter(shown),
                         [&](std::size_t i) { return masses.data.value(i) > 1e-15; });
    layout.body = layout.body + table({"value", "probability"}, shown.size(), [&](std::size_t row) {
                    const std::size_t i = shown[row];
                    return Row{unquoted(cell(summary.pmf->values, i, {})), cell_with_error(masses, i, digits)};
                  });
  }
  return layout;
}

Layout value_layout(const Value& value, std::size_t room, Digits digits);

Layout record_layout(const Record& record, std::size_t room, Digits digits) {
  if (record.rows()) return {"", record_table(record, digits)};
  std::string one_line;
  Blocks lines;
  bool simple = true;
  for (std::size_t k = 0; k < record.names.size(); ++k) {
    Layout field = value_layout(record.values[k], room, digits);
    const std::string name = printable(record.names[k]);
    simple = simple && field.body.empty() && field.headline.starts_with(" = ");
    if (simple) one_line += fmt::format("{}{}: {}", k > 0 ? ", " : "", name, field.headline.substr(3));
    lines.push_back({name + field.headline});
    for (AnswerLayout::Block& block : field.body) ++lines.emplace_back(std::move(block)).depth;
  }
  return simple && display_width(one_line) <= room ? Layout{" = {" + one_line + "}"} : Layout{"", lines};
}

Layout value_layout(const Value& value, std::size_t room, Digits digits) {
  if (const auto* summary = value.object<Summary>()) return summary_layout(*summary, room, digits);
  if (value.record()) return record_layout(*value.record(), room, digits);
  if (value.object()) return {" = " + printable(value.describe())};
  const Array array = value.array("an answer");
  if (array.data.size() > most_rows * most_rows && array.shape.size() > 1) return {"", array_table(array, digits)};
  const std::string text = inline_array(array, digits);
  return array.shape.empty() || display_width(text) <= room ? Layout{" = " + text}
                                                            : Layout{"", array_table(array, digits)};
}

std::string method_note(const Provenance& provenance) {
  std::string note(name_of(provenance.method));
  if (const auto& diagnostics = provenance.diagnostics; diagnostics && !row_of(provenance.method).is_approximate) {
    note += fmt::format(", ESS {:.0f}", diagnostics->ess);
    if (diagnostics->r_hat) note += fmt::format(", R-hat {:.3f}", *diagnostics->r_hat);
    if (diagnostics->divergences.value_or(0) > 0) note += fmt::format(", {} divergent", *diagnostics->divergences);
  }
  const bool is_known = provenance.method == Method::constant;
  if (provenance.depends_on_seed) note = is_known ? "depends on the seed" : note + ", depends on the seed";
  if (!provenance.reliable) return note + ", UNRELIABLE";
  return is_known && !provenance.depends_on_seed ? "" : note;
}

}  // namespace

AnswerLayout layout_of(const Answer& answer, std::size_t width) {
  std::string name = answer.name;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  name = printable(name);
  std::string method = method_note(answer.provenance);
  const std::size_t taken = display_width(name) + (method.empty() ? 0 : method.size() + 4) + 3;
  Layout layout = value_layout(answer.value, width > taken + 20 ? width - taken : 20, answer.digits);
  return {std::move(name), std::move(layout.headline), std::move(method), std::move(layout.body)};
}

std::string answer_text(const Answer& answer, const Terminal& terminal) {
  if (answer.is_prose) return printable_lines(answer.value.string("an explanation")) + "\n";
  if (const auto* figure = answer.value.object<Figure>()) {
    return figure->file.empty() ? figure_text(*figure, terminal)
                                : fmt::format("plot written to {}\n", printable(figure->file_as_written));
  }
  const AnswerLayout layout = layout_of(answer, terminal.width);
  const Tone tone = answer.provenance.reliable ? Tone::faint : Tone::warning;
  std::string text =
      fmt::format("{}{}{}\n", terminal.styled(layout.name, Tone::strong), layout.headline,
                  layout.method.empty() ? "" : terminal.styled(fmt::format("  ({})", layout.method), tone));
  for (const AnswerLayout::Block& block : layout.blocks) {
    const std::string indent(2 * block.depth, ' ');
    text += block.rows.empty() ? indent + block.line + "\n" : aligned(block.rows, indent);
  }
  return text;
}

}  // namespace bmod
