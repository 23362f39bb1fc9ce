// The statements of a session as a script that can be kept.
#pragma once

#include "runtime/script/context.hpp"
#include "runtime/session/revision.hpp"

namespace bmod {

// Paths that are written as plain texts are rewritten to be relative to `directory`.
std::string saved_script(const Listing& listing, const Context& context, const std::filesystem::path& directory);

}  // namespace bmod
