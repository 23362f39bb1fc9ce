// What the writers of a worked solution share.
#pragma once

#include "runtime/infer/reduce/conjugate/working.hpp"
#include "runtime/query/posterior/posterior.hpp"
#include "runtime/query/solution/worksheet.hpp"

namespace bmod {

struct Worksheet {
  ModelNames model_names;
  std::vector<notation::Lines> derivations;  // beside those of the planner's fits
  UnknownSet tabulated;                      // by those
  notation::Lines steps;
  notation::Lines remarks;  // of the running question, which open its step
  std::size_t step_count = 0;
  std::vector<std::pair<Span, std::string>> numbers;  // the questions that gave one
  std::vector<double> log_evidences;                  // that the running question has found

  void add_derivation(notation::Lines lines);
  void add_step(std::string_view title, const notation::Lines& lines);
  std::string about(const Part& part) const;  // "`p` in `biased`"
};

namespace solution {

using conjugate::show;
using notation::Lines;
using notation::math;

// Runs a writer of notes, unless there are steps enough. One that meets an error leaves its step out.
void take_note(Inference& inference, const std::function<void(Worksheet&)>& write);

void append(Lines& lines, const Lines& more);
// The lines under these headings, with or without the headings.
Lines sections_of(const Lines& lines, std::span<const std::string_view> headings, bool keeps_headings = true);

// What a question is about.
struct Quantity {
  Quantity(Inference& inference, Array values, std::string_view text, const Viewpoint& viewpoint = {});

  Array values;
  std::string text;  // as it was written
  Viewpoint viewpoint;
  Posterior posterior;
};

// distributions.cpp: the closed form of each element, and the lines that say where it comes from.
struct Marginal {
  Dist dist;
  std::string name;
  Shape shape;
  Lines lines;
};
std::optional<Marginal> marginal_of(const Quantity& quantity);
Marginal stated(const Dist& dist, std::string name, Shape shape);

// summaries.cpp. Each gives no lines where it has nothing to say.
enum class Moment : std::uint8_t { mean, variance, sd, mode, median };
Lines moment_lines(const Marginal& marginal, Moment moment);
Lines linear_lines(const Quantity& quantity, Moment moment, double answer);  // of a sum of multiples of unknowns
Lines interval_lines(const Marginal& marginal, double level, const Expr& ends);

// chances.cpp
Lines chance_lines(const Quantity& event, double answer);

}  // namespace solution
}  // namespace bmod
