// Draws in CmdStan's format. Its readers insist on each of the comment lines written here, and cmdstanpy on a
// num_warmup above 0, although no warm-up draws are saved.
#include "runtime/query/draws_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "runtime/io/escapes.hpp"
#include "runtime/io/json.hpp"
#include "runtime/query/posterior.hpp"

namespace bmod {
namespace {

struct Columns {
  std::vector<std::string> names;
  std::vector<Expr> values;
  std::vector<bool> is_text;
  std::string comments;
  std::vector<int> places, statistic_places;  // decimal places, the same in every chain
};

// Readers take a dot for an index, and a name that ends in `__` for a column of the sampler's.
std::string column_name(std::string_view variable) {
  const std::string name = with_escapes(
      variable, [](int) { return std::string("_"); }, ".,;\" #");
  return name.ends_with("__") ? name + "value" : name;
}

// JSON in which a spreadsheet finds no cell to begin a formula, and a reader of draws none of its own comments.
std::string in_comment(std::string_view text) {
  const bool misleads = text.find("Elapsed Time") != text.npos || text.find("Adaptation terminated") != text.npos;
  const bool has_sign = text.find_first_of("+-") == text.find_first_not_of(' ');
  return json_quoted(text, fmt::format(",;=@{}{}", misleads ? " " : "", has_sign ? "+-" : ""));
}

std::string labels_in_comment(const Axis& axis) {
  if (!axis.is_text()) return json_of(Value::vector(axis.labels(), axis.element()));
  std::vector<std::string> labels;
  for (const double code : axis.labels()) labels.push_back(in_comment(text_of(code)));
  return fmt::format("[{}]", fmt::join(labels, ", "));
}

// The first index runs fastest.
void add_variable(const Variable& variable, Columns& columns) {
  const Array array = variable.value.array("a variable");
  const std::string name = column_name(variable.name);
  Index order;
  for (std::size_t column = 0; column < array.data.size(); ++column) {
    std::string& full = columns.names.emplace_back(name);
    std::size_t position = 0, rest = column;
    for (const Axis& axis : array.shape) {
      full += fmt::format(".{}", rest % axis.length() + 1);
      position = position * axis.length() + rest % axis.length();
      rest /= axis.length();
    }
    order.push_back(position);
    columns.is_text.push_back(array.element == Element::text);
  }
  columns.values.push_back(gather(array.data, std::move(order)));
  if (array.element == Element::text) columns.comments += fmt::format("# elements of {}: texts\n", name);
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const Axis& axis = array.shape[k];
    if (!axis.is_plain())
      columns.comments += fmt::format("# labels of axis {} of {}: {}\n", k + 1, name, labels_in_comment(axis));
  }
}

// A text is written as its position in a sorted list, which a comment gives.
void number_texts(Columns& columns, Draws& draws) {
  const std::size_t width = columns.names.size();
  std::map<std::string, double> positions;
  const auto for_each_text = [&](const auto& visit) {
    for (std::size_t column = 0; column < width; ++column) {
      for (std::size_t row = 0; row < draws.count && columns.is_text[column]; ++row) {
        double& code = draws.values[row * width + column];
        visit(code, positions[written(code, Element::text)]);
      }
    }
  };
  for_each_text([](double&, double&) {});
  std::vector<std::string> texts;
  for (auto& [text, position] : positions) {
    texts.push_back(in_comment(text.substr(1, text.size() - 2)));
    position = static_cast<double>(texts.size());
  }
  for_each_text([](double& code, double& position) { code = position; });
  if (!texts.empty()) columns.comments += fmt::format("# texts by number: [{}]\n", fmt::join(texts, ", "));
}

constexpr std::array<double, 19> powers_of_ten{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                               1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

// For each column, the places that keep nine digits of the gaps between its draws. Writing all seventeen digits would
// take longer than drawing them.
std::vector<int> decimal_places(std::span<const double> values, std::size_t width) {
  constexpr std::size_t rows_looked_at = 32;
  std::vector<int> places(width);
  for (std::size_t column = 0; column < width; ++column) {
    std::vector<double> gaps;
    for (std::size_t i = column + width; i < values.size() && gaps.size() < rows_looked_at; i += width) {
      if (const double gap = std::abs(values[i] - values[i - width]); gap > 0 && std::isfinite(gap))
        gaps.push_back(gap);
    }
    std::ranges::sort(gaps);
    places[column] = gaps.empty() ? -1 : 9 - static_cast<int>(std::ceil(std::log10(gaps[gaps.size() / 2])));
  }
  return places;
}

// A number that so many places would leave with under seven digits is written in full.
char* write_number(double number, int places, char* out) {
  constexpr std::size_t longest = 24;
  const double size = std::abs(number),
               scaled = places > 0 && places < std::ssize(powers_of_ten) ? size * powers_of_ten[places] : 0;
  if (size < 1e15 && size == std::floor(size))
    return std::to_chars(out, out + longest, static_cast<std::int64_t>(number)).ptr;
  if (!(scaled >= 1e6 && scaled < 1e15))
    return std::to_chars(out, out + longest, std::isnan(number) ? not_a_number : number).ptr;
  const auto digits = static_cast<std::uint64_t>(std::llround(scaled)),
             unit = static_cast<std::uint64_t>(powers_of_ten[places]);
  if (number < 0) *out++ = '-';
  char* const point = std::to_chars(out, out + longest, digits / unit).ptr;
  char* const end = std::to_chars(point, point + longest, unit + digits % unit).ptr;  // its leading 1 keeps the zeros
  *point = '.';
  return end;
}

void add_numbers(const double* row, std::span<const int> places, fmt::memory_buffer& out) {
  constexpr std::size_t room_for_each = 64;
  const std::size_t size = out.size();
  out.resize(size + room_for_each * places.size());
  char* end = out.data() + size;
  for (std::size_t k = 0; k < places.size(); ++k) {
    end = write_number(row[k], places[k], end);
    *end++ = ',';
  }
  out.resize(end - out.data());
}

std::string chain_text(const Columns& columns, const Draws& draws, std::size_t chain, std::size_t chains) {
  const std::size_t rows = draws.count / chains, width = columns.names.size();
  const bool has_statistics = !draws.statistics.names.empty();
  const std::vector<std::string> statistics =
      has_statistics ? draws.statistics.names
                     : std::vector<std::string>{"lp__", "accept_stat__", "treedepth__", "divergent__", "energy__"};
  fmt::memory_buffer out;
  const auto to = std::back_inserter(out);
  fmt::format_to(to,
                 "# model = bmod\n# method = sample\n# num_samples = {}\n# num_warmup = 1\n# save_warmup = 0\n"
                 "# thin = 1\n# id = {}\n# algorithm = {}\n# engine = nuts\n# max_depth = 10\n# metric = diag_e\n"
                 "# stan_version_major = 2\n# stan_version_minor = 33\n# stan_version_patch = 0\n{}{},{}\n",
                 rows, chain + 1, statistics.size() >= 7 ? "hmc" : "gibbs", columns.comments,
                 fmt::join(statistics, ","), fmt::join(columns.names, ","));
  if (statistics.size() >= 7)
    fmt::format_to(to, "# Adaptation terminated\n# Step size = {}\n# Diagonal elements of inverse mass matrix:\n# 1\n",
                   draws.statistics.values[2]);
  for (std::size_t k = 0; k < rows; ++k) {
    const std::size_t row = draws.chains > 0 ? k * chains + chain : chain * rows + k;
    if (has_statistics) add_numbers(&draws.statistics.values[row * statistics.size()], columns.statistic_places, out);
    if (!has_statistics) out.append(std::string_view("0,0,0,0,0,"));
    add_numbers(&draws.values[row * width], columns.places, out);
    out[out.size() - 1] = '\n';
  }
  out.append(
      std::string_view("#  Elapsed Time: 0 seconds (Warm-up)\n#                0 seconds (Sampling)\n#                "
                       "0 seconds (Total)\n"));
  return fmt::to_string(out);
}

// Readers want files of one length, so a number of independent draws that the user set is dealt into as many as hold
// it.
std::size_t file_count(const Draws& draws, const Settings& settings) {
  if (draws.chains > 0) return draws.chains;
  std::size_t count = std::clamp<std::size_t>(settings.chains.value_or(4), 1, std::max<std::size_t>(draws.count, 1));
  while (!settings.chains && settings.draws == draws.count && draws.count % count != 0) --count;
  return count;
}

bool opens_as_chain(std::string_view opening, std::size_t number) {
  return opening.starts_with("# model = bmod\n# method = sample\n") &&
         opening.find(fmt::format("\n# id = {}\n", number)) != opening.npos;
}

}  // namespace

const FileSeries chain_files{"chain-", ".csv", opens_as_chain};

void write_draws(Inference& inference, const std::filesystem::path& directory, Files& files) {
  Columns columns;
  for (const Variable& variable : inference.variables(script_scope)) add_variable(variable, columns);
  if (columns.names.empty()) throw Error("there are no draws to write: the script declares no unknown");
  const Expr all = concat(columns.values);
  Draws draws = Posterior(inference, all).draws(all);
  number_texts(columns, draws);
  columns.places = decimal_places(draws.values, columns.names.size());
  columns.statistic_places = decimal_places(draws.statistics.values, draws.statistics.names.size());
  const std::size_t chains = file_count(draws, inference.settings), wanted = inference.settings.draws.value_or(0);
  if (const std::size_t rows = draws.count / chains * chains; rows < wanted && wanted - rows < chains) {
    warn(inference, {fmt::format("{} of the {} draws are written, since the {} chains must be of one length", rows,
                                 wanted, chains),
                     "set `draws` to a multiple of `chains`"});
  }
  files.write(directory, chain_files, 1, chains,
              [&](std::size_t number) { return chain_text(columns, draws, number - 1, chains); });
  files.remove_stale(directory, chain_files);
}

}  // namespace bmod
