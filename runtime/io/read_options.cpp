#include "runtime/io/read_options.hpp"

#include "lang/base/text.hpp"

namespace bmod {

ReadOptions read_options(const Bound& call) {
  const auto text = [&](std::string_view name) {
    return call.has(name) ? std::optional(call.string(name)) : std::nullopt;
  };
  const auto truth = [&](std::string_view name) {
    return call.has(name) ? std::optional(call[name].truth(call.what(name))) : std::nullopt;
  };
  ReadOptions options{.separator = text("sep"),
                      .decimal = text("decimal"),
                      .encoding = text("encoding"),
                      .skip = call.count("skip"),
                      .header = truth("header"),
                      .totals = truth("totals").value_or(false)};
  if (!call.has("na")) return options;
  const Array marks = call.array("na");
  if (!marks.data.known()) throw Error("{} must be known", call.what("na"));
  options.na.emplace();
  for (const double mark : marks.data.values())
    options.na->push_back(marks.element == Element::text ? text_of(mark) : written(mark));
  return options;
}

}  // namespace bmod
