// Draws in CmdStan's format. Its readers insist on each of the comment lines written here, and cmdstanpy on a
// num_warmup above 0, although no warm-up draws are saved.
#include "runtime/query/draws_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "runtime/io/csv/draw_rows.hpp"
#include "runtime/io/escapes.hpp"
#include "runtime/io/json.hpp"
#include "runtime/query/by_chain.hpp"

namespace bmod {
namespace {

struct Columns {
  std::vector<std::string> names;
  std::vector<Expr> values;
  std::vector<bool> is_text;
  std::string comments;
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
  return json_list(labels);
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
  if (!texts.empty()) columns.comments += fmt::format("# texts by number: {}\n", json_list(texts));
}

std::string chain_text(const Columns& columns, const Draws& draws, csv::DrawRows& text, const ChainLayout& layout,
                       std::size_t chain) {
  const std::size_t rows = layout.length, width = columns.names.size();
  const bool has_statistics = !draws.statistics.names.empty();
  const std::vector<std::string> statistics =
      has_statistics ? draws.statistics.names
                     : std::vector<std::string>{"lp__", "accept_stat__", "treedepth__", "divergent__", "energy__"};
  std::string out;
  constexpr std::size_t usual_length = 13;
  out.reserve((rows + 4) * (width + statistics.size()) * usual_length);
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
  std::vector<std::size_t> own(rows);
  for (std::size_t k = 0; k < rows; ++k) own[k] = layout.row(chain, k);
  text.append_lines(own, out);
  out +=
      "#  Elapsed Time: 0 seconds (Warm-up)\n#                0 seconds (Sampling)\n#                0 seconds "
      "(Total)\n";
  return out;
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
  Draws draws = in_time(inference, [&] { return Posterior(inference, all).draws(all, {}, Resampling::whole_run); });
  number_texts(columns, draws);
  const csv::DrawRows::Table values{draws.values, columns.names.size()},
      statistics{draws.statistics.values, draws.statistics.names.size()};
  csv::DrawRows text =
      statistics.width > 0 ? csv::DrawRows("", {statistics, values}) : csv::DrawRows("0,0,0,0,0,", {values});
  const ChainLayout layout(draws, inference.settings);
  const std::size_t chains = layout.chains, wanted = inference.settings.draws.value_or(0);
  if (const std::size_t rows = draws.count / chains * chains; rows < wanted && wanted - rows < chains) {
    warn(inference, {fmt::format("{} of the {} draws are written, since the {} chains must be of one length", rows,
                                 wanted, chains),
                     "set `draws` to a multiple of `chains`"});
  }
  files.write(directory, chain_files, 1, chains,
              [&](std::size_t number) { return chain_text(columns, draws, text, layout, number - 1); });
  files.remove_stale(directory, chain_files);
}

}  // namespace bmod
