#include "runtime/infer/sample/latent/structure/precision.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/latent/structure/monomials.hpp"

namespace bmod::latent {
namespace {

// An offset such as slope * x - y is two monomials, and would otherwise be an atom for each row.
std::vector<std::pair<Expr, double>> addends_of(const Expr& offset) {
  constexpr std::size_t most = 16;
  std::vector<std::pair<Expr, double>> addends{{offset, 1}};
  for (std::size_t k = 0; k < addends.size() && addends.size() < most;) {
    const auto [term, sign] = addends[k];
    if (term.size() == 1 || !(term.is(Op::add) || term.is(Op::subtract))) {
      ++k;
      continue;
    }
    addends[k].first = term.arg(0);
    addends.emplace_back(term.arg(1), term.is(Op::add) ? sign : -sign);
  }
  return addends;
}

// A row makes as many cells as the square of its length, and a few long rows do no harm.
constexpr double free_cells = 1e6, cells_per_entry = 32;
constexpr double most_site_cells = 5e7;  // which are all kept

// Whether a dense design matrix rules the rows out, which is quicker to see than to read them.
bool is_too_dense(const Expr& rows, const Expr& effects, double most_cells) {
  return std::ranges::any_of(topological({&rows, 1}), [&](const Expr& node) {
    if (node->kind != Kind::matmul || !depends_on(node, effects)) return false;
    const Expr& design = node.arg(depends_on(node.arg(0), effects) ? 1 : 0);
    const double zeros = std::ranges::count(design.values(), 0.0);
    const double length = node->dimensions.inner * (1 - zeros / design.size()), cells = node.size() * length * length;
    return cells > most_cells || (cells > free_cells && length > 2 * cells_per_entry);
  });
}

class PrecisionBuilder {
 public:
  explicit PrecisionBuilder(const Structure& structure) : structure_(structure), reader_({&structure.effects, 1}) {
    built_.size = structure.effects.size();
    for (const Curved& piece : structure.curves) sites_ += piece.predictor.size();
  }

  std::optional<Precision> build() && {
    for (const Quadratic& piece : structure_.quadratics) {
      if (!add(piece)) return std::nullopt;
    }
    for (const Curved& piece : structure_.curves) {
      if (!add(piece)) return std::nullopt;
    }
    KeyMap<std::uint32_t> numbered;
    Index used;
    for (Precision::Place& place : built_.places) {
      const auto [found, is_new] = numbered.try_emplace(place.multiplier, used.size());
      if (is_new) used.push_back(place.multiplier);
      place.multiplier = found->second;
    }
    built_.sites = sites_;
    built_.multipliers = atoms_.values(used);
    built_.numbers = built_.without_sites;
    return std::move(built_);
  }

 private:
  struct Entry {
    std::uint32_t column, atom;
    double multiplier;
  };
  // The offset comes last in each row.
  struct Rows {
    std::vector<std::size_t> starts{0};
    std::vector<Entry> entries;
    std::span<const Entry> operator[](std::size_t i) const {
      return {entries.data() + starts[i], starts[i + 1] - starts[i]};
    }
  };
  struct Hash {
    std::size_t operator()(const Precision::Place& p) const {
      const Key mixed =
          (p.row * 0x9E3779B97F4A7C15 + p.column) * 0xD6E8FEB86659FD93 + p.multiplier * 0xA24BAED4963EE407;
      return mixed ^ (mixed >> 32);
    }
  };

  std::optional<Rows> rows_of(const Expr& e) {
    const std::optional<SparseAffine> form = reader_.read_sparse(e);
    if (!form) return std::nullopt;
    const Sparse& linear = *form->linear;
    const std::vector<Monomial>& coefficients = atoms_.read(linear.values);
    std::vector<std::pair<std::span<const Monomial>, double>> offsets;
    for (const auto& [addend, sign] : addends_of(form->offset)) offsets.emplace_back(atoms_.read(addend), sign);
    Rows rows;
    rows.entries.reserve(linear.entries() + offsets.size() * e.size() + 1);
    const auto append = [&](std::uint32_t column, Monomial value, double sign) {
      if (value.multiplier != 0) rows.entries.push_back({column, value.atom, sign * value.multiplier});
    };
    for (std::size_t i = 0; i < e.size(); ++i) {
      for (std::size_t k = linear.starts[i]; k < linear.starts[i + 1]; ++k)
        append(linear.columns[k], coefficients[k], 1);
      for (const auto& [offset, sign] : offsets) append(built_.size, offset[offset.size() == 1 ? 0 : i], sign);
      rows.starts.push_back(rows.entries.size());
    }
    return rows;
  }

  bool affords(const Rows& left, const Rows& right, double most_cells) {
    double cells = 0;
    for (std::size_t i = 0; i + 1 < left.starts.size(); ++i) cells += 1.0 * left[i].size() * right[i].size();
    room_ += cells_per_entry * static_cast<double>(left.entries.size() + right.entries.size()) - cells;
    return room_ >= 0 && cells <= most_cells;
  }

  std::uint32_t place_of(const Precision::Place& place) {
    const auto [found, is_new] = by_place_.try_emplace(place, built_.places.size());
    if (is_new) {
      built_.places.push_back(place);
      built_.without_sites.push_back(0);
    }
    return found->second;
  }

  template <typename Take>
  void for_each_cell(std::span<const Entry> left, std::span<const Entry> right, std::uint32_t weight, Take take) {
    poll_interrupt();
    for (const Entry& a : left) {
      if (a.column == built_.size) break;
      const std::uint32_t weighted = atoms_.product(weight, a.atom);
      for (const Entry& b : right) {
        if (a.column <= b.column)
          take(place_of({a.column, b.column, atoms_.product(weighted, b.atom)}), a.multiplier * b.multiplier);
      }
    }
  }

  bool add(const Quadratic& piece) {
    if (is_too_dense(piece.left, structure_.effects, infinity)) return false;
    const bool is_square = piece.left.key() == piece.right.key();
    const std::optional<Rows> left = rows_of(piece.left), other = is_square ? std::nullopt : rows_of(piece.right);
    const std::optional<Rows>& right = is_square ? left : other;
    if (!left || !right || !affords(*left, *right, infinity)) return false;
    const std::vector<Monomial>& weights = atoms_.read(piece.weight);
    for (std::size_t i = 0; i < piece.left.size(); ++i) {
      const Monomial weight = weights[weights.size() == 1 ? 0 : i];
      for_each_cell((*left)[i], (*right)[i], weight.atom, [&](std::uint32_t place, double factor) {
        built_.without_sites[place] += weight.multiplier * factor;
      });
    }
    return true;
  }

  bool add(const Curved& piece) {
    if (is_too_dense(piece.predictor, structure_.effects, most_site_cells)) return false;
    const std::optional<Rows> rows = rows_of(piece.predictor);
    if (!rows || !affords(*rows, *rows, most_site_cells)) return false;
    const Entry minus_one{static_cast<std::uint32_t>(built_.size), 0, -1};
    for (std::size_t i = 0; i < piece.predictor.size(); ++i, ++next_site_) {
      const auto share_of = [&](std::uint32_t site) {
        return [this, site](std::uint32_t place, double factor) { built_.shares.push_back({place, site, factor}); };
      };
      for_each_cell((*rows)[i], (*rows)[i], 0, share_of(next_site_));
      for_each_cell((*rows)[i], {&minus_one, 1}, 0, share_of(sites_ + next_site_));
    }
    return true;
  }

  const Structure& structure_;
  AffineReader reader_;
  Atoms atoms_;
  Precision built_;
  tsl::robin_map<Precision::Place, std::uint32_t, Hash> by_place_;
  std::uint32_t sites_ = 0, next_site_ = 0;
  double room_ = free_cells;
};

}  // namespace

std::optional<Precision> Precision::of(const Structure& structure) { return PrecisionBuilder(structure).build(); }

void Precision::add_drift(const Expr& shifts) {
  const auto terms = static_cast<std::uint32_t>(shifts.size());
  Index firsts(multipliers.size()), used;
  drifting.resize(places.size());
  for (const Share& share : shares) {
    if (drifting[share.place] != 0) continue;
    drifting[share.place] = places.size();
    Place place = places[share.place];
    std::uint32_t& first = firsts[place.multiplier];
    if (first == 0) {
      first = multipliers.size() + used.size() * terms;
      used.push_back(place.multiplier);
    }
    for (place.multiplier = first; place.multiplier < first + terms; ++place.multiplier) places.push_back(place);
  }
  multipliers = concat({multipliers, repeat_each(gather(multipliers, used), terms) * tile(shifts, used.size())});
  without_sites.resize(places.size());
  numbers.resize(places.size());
}

void Precision::set_sites(std::span<const double> terms) {
  numbers = without_sites;
  for (const auto& [place, site, factor] : shares) {
    numbers[place] += factor * terms[site];
    for (std::size_t k = 1; k < terms.size() / (2 * sites); ++k)
      numbers[drifting[place] + k - 1] += factor * terms[2 * sites * k + site];
  }
}

}  // namespace bmod::latent
