#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t most_rows = 40, most_columns = 12;

// What follows an answer's name: the rest of its line, and the lines below.
struct Layout {
  std::string headline, body;
};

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
std::string table(Row heading, std::size_t count, const std::function<Row(std::size_t)>& row) {
  std::vector<Row> rows;
  if (!heading.empty()) rows.push_back(std::move(heading));
  for (const auto i : abridged(count, most_rows)) rows.push_back(i ? row(*i) : Row{"..."});
  return aligned(rows, "  ") + (count > most_rows ? fmt::format("  ({} rows)\n", count) : "");
}

double error_of(const Array& array, std::size_t i) { return array.data->errors.empty() ? 0 : array.data->errors[i]; }

std::string cell(const Array& array, std::size_t i, double spread = 0) {
  if (array.element != Element::number) return printable(written(array.data.value(i), array.element));
  return digits_that_hold(array.data.value(i), error_of(array, i), spread);
}

std::string cell_with_error(const Array& array, std::size_t i, double spread = 0) {
  return array.element == Element::number ? with_error(array.data.value(i), error_of(array, i), spread)
                                          : cell(array, i);
}

std::string unquoted(std::string text) { return text.starts_with('"') ? text.substr(1, text.size() - 2) : text; }

std::string label(const Axis& axis, std::size_t i) {
  return unquoted(printable(written(axis.label(i), axis.element())));
}

std::string inline_array(const Array& array, std::size_t axis = 0, std::size_t position = 0) {
  if (axis == array.shape.size()) return cell_with_error(array, position);
  const Axis& along = array.shape[axis];
  std::string text;
  for (const auto i : abridged(along.length(), most_rows)) {
    if (!text.empty()) text += ", ";
    if (i && !along.is_plain()) text += label(along, *i) + ": ";
    text += i ? inline_array(array, axis + 1, position * along.length() + *i) : "...";
  }
  return along.is_plain() ? "[" + text + "]" : "{" + text + "}";
}

// A row for each position in all axes but the last; or, for a vector, for each element.
std::string array_table(const Array& array) {
  if (array.shape.size() == 1) {
    return table({}, array.data.size(), [&](std::size_t i) {
      return Row{label(array.shape[0], i), cell_with_error(array, i)};
    });
  }
  const Axis& last = array.shape.back();
  const Shape leading(array.shape.begin(), array.shape.end() - 1);
  const auto columns = abridged(last.length(), most_columns);
  Row heading{""};
  for (const auto j : columns) heading.push_back(j ? label(last, *j) : "...");
  return table(heading, size_of(leading), [&](std::size_t i) {
    Row row{printable(subscript(leading, i))};
    for (const auto j : columns) row.push_back(j ? cell_with_error(array, i * last.length() + *j) : "...");
    return row;
  });
}

std::string record_table(const Record& record) {
  Row heading;
  for (const std::string& name : record.names) heading.push_back(printable(name));
  return table(heading, *record.rows(), [&](std::size_t i) {
    Row row;
    for (const Value& column : record.values)
      row.push_back(column.boxed_array() ? unquoted(cell(*column.boxed_array(), i)) : "?");
    return row;
  });
}

std::string family_text(const Summary& summary, bool with_parameters) {
  if (summary.family.empty()) return "";
  if (!with_parameters || summary.parameters.names.empty()) return " ~ " + summary.family;
  std::string text;
  for (std::size_t k = 0; k < summary.parameters.names.size(); ++k) {
    text += fmt::format("{}{}={}", k > 0 ? ", " : "", summary.parameters.names[k],
                        inline_array(summary.parameters.values[k].array("a parameter")));
  }
  return fmt::format(" ~ {}({})", summary.family, text);
}

Row summary_cells(const Summary& summary, std::size_t i) {
  const double spread = summary.sd->data.value(i);
  const Array& ends = *summary.interval;
  const double coarser = std::max(error_of(ends, 2 * i), error_of(ends, 2 * i + 1));
  const auto end = [&](std::size_t k) {
    return digits_that_hold(ends.data.value(k), std::min(coarser, 30 * error_of(ends, k)), spread);
  };
  return {cell_with_error(*summary.mean, i, spread), cell(*summary.sd, i), cell(*summary.median, i, spread),
          fmt::format("[{}, {}]", end(2 * i), end(2 * i + 1))};
}

Layout summary_layout(const Summary& summary, std::size_t room) {
  Layout layout{family_text(summary, true)};
  if (display_width(layout.headline) > room) layout.headline = family_text(summary, false);
  layout.headline = printable(layout.headline);
  const Row titles{"mean", "sd", "median", fmt::format("{:g}% interval", 100 * summary.level)};
  const bool has_numbers = summary.mean && summary.sd && summary.median && summary.interval;
  if (has_numbers && summary.mean->shape.empty()) {
    const Row cells = summary_cells(summary, 0);
    for (std::size_t k = 0; k < cells.size(); ++k)
      layout.body += fmt::format("{}{} {}", k > 0 ? "   " : "  ", titles[k], cells[k]);
    layout.body += '\n';
  } else if (has_numbers) {
    Row heading = titles;
    heading.insert(heading.begin(), "");
    layout.body = table(heading, summary.mean->data.size(), [&](std::size_t i) {
      Row row = summary_cells(summary, i);
      row.insert(row.begin(), printable(subscript(summary.mean->shape, i)));
      return row;
    });
  }
  if (summary.pmf) {
    const Array& masses = summary.pmf->masses;
    const std::size_t count = summary.pmf->values.data.size();
    if (masses.shape.size() > 1) return {layout.headline, layout.body + (has_numbers ? "" : array_table(masses))};
    Index shown;
    std::ranges::copy_if(consecutive(count), std::back_inserter(shown),
                         [&](std::size_t i) { return masses.data.value(i) > 1e-15; });
    layout.body += table({"value", "probability"}, shown.size(), [&](std::size_t row) {
      const std::size_t i = shown[row];
      return Row{unquoted(cell(summary.pmf->values, i)), cell_with_error(masses, i)};
    });
  }
  return layout;
}

std::string indented(std::string_view lines) {
  std::string text;
  for (const char c : lines) text += text.empty() || text.back() == '\n' ? std::string("  ") + c : std::string(1, c);
  return text;
}

Layout layout_of(const Value& value, std::size_t room);

Layout record_layout(const Record& record, std::size_t room) {
  if (record.rows()) return {"", record_table(record)};
  std::string one_line, lines;
  bool simple = true;
  for (std::size_t k = 0; k < record.names.size(); ++k) {
    const Layout field = layout_of(record.values[k], room);
    const std::string name = printable(record.names[k]);
    simple = simple && field.body.empty() && field.headline.starts_with(" = ");
    if (simple) one_line += fmt::format("{}{}: {}", k > 0 ? ", " : "", name, field.headline.substr(3));
    lines += fmt::format("  {}{}\n{}", name, field.headline, indented(field.body));
  }
  return simple && display_width(one_line) <= room ? Layout{" = {" + one_line + "}"} : Layout{"", lines};
}

Layout layout_of(const Value& value, std::size_t room) {
  if (const auto* summary = value.object<Summary>()) return summary_layout(*summary, room);
  if (value.record()) return record_layout(*value.record(), room);
  if (value.object()) return {" = " + printable(value.describe())};
  const Array array = value.array("an answer");
  if (array.data.size() > most_rows * most_rows && array.shape.size() > 1) return {"", array_table(array)};
  const std::string text = inline_array(array);
  return array.shape.empty() || display_width(text) <= room ? Layout{" = " + text} : Layout{"", array_table(array)};
}

std::string method_note(const Provenance& provenance, const Terminal& terminal) {
  std::string note(name_of(provenance.method));
  if (const auto& diagnostics = provenance.diagnostics; diagnostics && !row_of(provenance.method).is_approximate) {
    note += fmt::format(", ESS {:.0f}", diagnostics->ess);
    if (diagnostics->r_hat) note += fmt::format(", R-hat {:.3f}", *diagnostics->r_hat);
    if (diagnostics->divergences.value_or(0) > 0) note += fmt::format(", {} divergent", *diagnostics->divergences);
  }
  const bool is_known = provenance.method == Method::constant;
  if (provenance.depends_on_seed) note = is_known ? "depends on the seed" : note + ", depends on the seed";
  if (!provenance.reliable) return terminal.styled(fmt::format("  ({}, UNRELIABLE)", note), Tone::warning);
  return is_known && !provenance.depends_on_seed ? "" : terminal.styled(fmt::format("  ({})", note), Tone::faint);
}

}  // namespace

std::string answer_text(const Answer& answer, const Terminal& terminal) {
  if (answer.is_prose) return printable_lines(answer.value.string("an explanation")) + "\n";
  if (const auto* figure = answer.value.object<Figure>()) {
    return figure->file.empty() ? figure_text(*figure, terminal)
                                : fmt::format("plot written to {}\n", printable(figure->file_as_written));
  }
  std::string name = answer.name;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  name = printable(name);
  const std::size_t taken = display_width(name) + display_width(method_note(answer.provenance, Terminal())) + 3;
  const Layout layout = layout_of(answer.value, terminal.width > taken + 20 ? terminal.width - taken : 20);
  return fmt::format("{}{}{}\n{}", terminal.styled(name, Tone::strong), layout.headline,
                     method_note(answer.provenance, terminal), layout.body);
}

}  // namespace bmod
