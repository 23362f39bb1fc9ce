// Posterior draws of the script's declared unknowns, as DIR/chain-1.csv and so on in CmdStan's format.
#pragma once

#include "runtime/io/files.hpp"

namespace bmod {

struct Inference;

extern const FileSeries chain_files;

void write_draws(Inference& inference, const std::filesystem::path& directory, Files& files);

}  // namespace bmod
