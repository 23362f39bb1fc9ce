// Figures for the terminal and as SVG.
#pragma once

#include "runtime/io/files.hpp"
#include "runtime/plot/figure.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod {

// Lines no wider than the terminal, each with its line break.
std::string figure_text(const Figure& figure, const Terminal& terminal);

// One `<svg>` element, which is a file by itself and may also stand in a page.
std::string figure_svg(const Figure& figure);

extern const FileSeries plot_files;

// The picture of a single unknown on one line, between the ends of its range: "0 ▁▂▅█▆▂▁ 1". Empty for other figures.
std::string density_sketch(const Figure& figure, std::size_t cells = 24);

}  // namespace bmod
