// Reading a density, and a quantity, along lines that start at draws.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::lines {

using Row = std::vector<double>;

constexpr std::size_t most_axes = 24, most_paired = 4;  // that are followed alone, and in pairs

// One number of a row.
struct Coordinate {
  const Unknown* unknown;
  std::size_t element, column;
};

// The points that have weight.
class Cloud {
 public:
  Cloud(const Part& part, const Points& points, std::span<const double> weights);

  const Points& points;
  std::vector<std::size_t> rows;
  std::vector<std::size_t> likely;  // some of them, whose weight is not far below the mean

  double weight(std::size_t row) const;
  double at(std::size_t row, std::size_t column) const { return points.values[row * width_ + column]; }
  Row row(std::size_t row) const;
  double spread(std::size_t column) const;  // above 0

  // Up to `most` of those that can move by themselves, the single numbers first.
  std::vector<Coordinate> coordinates(const std::function<bool(const Unknown&)>& is_wanted, std::size_t most) const;

  // From the middle of the cloud to `row`; and how the row goes, on average, with values that are given for each point.
  Row outwards_to(std::size_t row) const;
  Row direction_of(const std::function<double(std::size_t row)>& value) const;

 private:
  std::span<const double> weights_;
  std::size_t width_;
  std::vector<std::pair<const Unknown*, std::size_t>> starts_;
  std::vector<std::size_t> continuous_;  // columns
  UnknownSet held_;                      // a simulator's parents, whose effect no density shows
};

struct Reading {
  double log_density;
  std::vector<double> values;
};

class Reader {
 public:
  Reader(const Part& part, const Points& points, const Expr& f);

  std::vector<Reading> at(std::span<const Row> rows);
  Reading at(const Row& row) { return at({&row, 1})[0]; }

 private:
  Program program_;
  std::vector<Range> ranges_;  // of the columns
};

// The coordinate is origin + offset * r^power, as r grows from 1. The power is 1 or -1.
struct Move {
  std::size_t column;
  double origin, offset;
  int power;
};

// To either end of the coordinate's range, unless it is a count that stops there.
std::vector<Move> moves_to_ends(const Cloud& cloud, const Coordinate& coordinate, const Row& start);

// Each alone, and along the ridges where only a ratio or a product is known: in pairs, and all together.
std::vector<std::vector<Move>> rays_from(const Cloud& cloud, std::span<const Coordinate> axes, const Row& start);

struct Rung {
  double doublings;  // log2(r)
  double log_mass;   // for a unit of log r, with the start's density over one spread as 1
  Reading reading;   // its log density is relative to the start's
  Row place;
};

// It ends where the density is no longer a positive number, or the doubles or the doublings run out.
std::vector<Rung> ladder(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Move> moves,
                         double most_doublings = infinity);

// Whether a log mass holds up from one rung to the next. What falls more slowly than this takes 10^4 logs to halve.
inline bool holds_up(double before, double after, double doublings) { return after - before > -5e-5 * doublings; }

// Where the function changes its sign, from `start` in steps of `direction` or against it.
struct Crossing {
  Row place, step;  // a step is about one sd, and leads away from the start

  Row beyond(double steps) const;
};
std::optional<Crossing> crossing(Program& function, const Row& start, const Row& direction);

}  // namespace bmod::lines
