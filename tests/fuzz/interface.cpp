// A libFuzzer target: any calls of the C interface, with malformed values too, give a status and a result that can be
// read. Each line of the input is a call, which its first byte chooses; a line of a script mostly runs as itself.
#include <bmod/bmod.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::size_t bytes_within(const bmod_value& value) {
  std::size_t size = 1, bytes = value.name != nullptr ? std::strlen(value.name) : 0;
  if (value.kind == BMOD_NOTHING) return bytes;
  if (value.kind == BMOD_RECORD || value.kind == BMOD_LIST) {
    for (std::size_t k = 0; k < value.count; ++k) bytes += bytes_within(value.items[k]);
    return bytes;
  }
  for (std::size_t k = 0; k < value.rank; ++k) {
    size *= value.shape[k];
    bytes += value.labels != nullptr ? bytes_within(value.labels[k]) : 0;
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (std::isnan(value.numbers[i])) continue;
    bytes += value.kind == BMOD_TEXTS ? std::strlen(value.texts[static_cast<std::size_t>(value.numbers[i])]) : 1;
  }
  return bytes;
}

// The pointers are sound, and all else is as the bytes have it.
void bind_bytes(bmod_session* session, std::string bytes) {
  constexpr std::size_t longest = 3, most_numbers = longest * longest * longest;
  bytes.resize(8 + most_numbers);
  const auto choice = [&](std::size_t k, std::size_t count) { return static_cast<unsigned char>(bytes[k]) % count; };
  std::vector<double> numbers;
  for (std::size_t k = 8; k < bytes.size(); ++k)
    numbers.push_back(std::array{0.0, 1.0, 2.0, -1.0, 0.5, 1e9, 1e300, HUGE_VAL, std::nan("")}[choice(k, 9)]);
  const std::array shape{choice(0, longest + 1), choice(1, longest + 1), choice(2, longest + 1)};
  const std::array texts{"low", "2024-03-01", bytes.c_str()};
  const auto array_of = [&](std::size_t kind, std::size_t rank) {
    return bmod_value{.kind = std::array{BMOD_NUMBERS, BMOD_TEXTS, BMOD_BOOLEANS, BMOD_TIMES, BMOD_NOTHING}[kind],
                      .flags = static_cast<int>(choice(3, 8)),
                      .name = "y",
                      .rank = rank,
                      .shape = shape.data(),
                      .numbers = numbers.data(),
                      .count = texts.size(),
                      .texts = texts.data()};
  };
  const std::array labels{array_of(choice(4, 5), 1), bmod_value{}, bmod_value{}};
  bmod_value array = array_of(choice(5, 5), choice(6, 4));
  array.labels = labels.data();
  const bmod_value whole{.kind = choice(7, 2) == 0 ? BMOD_RECORD : BMOD_LIST, .count = 1, .items = &array};
  bmod_bind(session, choice(7, 3) == 0 ? nullptr : "x", choice(7, 5) < 3 ? &array : &whole);
}

void call(bmod_session* session, const std::string& line) {
  const char* rest = line.c_str() + 1;
  switch (line[0]) {
    case '<': return bind_bytes(session, line.substr(1));
    case '>': return (void)bmod_enter(session, rest, nullptr);
    case '?': return (void)bmod_ask(session, rest);
    case '~': return (void)bmod_draws(session, rest, line.size() % 3);
    case '!': return (void)bmod_export(session, *rest != 0 ? rest : nullptr, 63);
    case '%': return (void)bmod_outline(session, rest);
    case '.': return (void)bmod_finish(session);
    case '-': return (void)bmod_set(session, std::array{"seed", "method", "draws", "set"}[line.size() % 4], rest);
    default: return (void)bmod_run(session, line.c_str(), nullptr);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text(data, size);
  // Files are the business of the other targets.
  if (text.find("read") != std::string::npos || text.find("use") != std::string::npos) return -1;
  bmod_session* session = bmod_open();
  bmod_set(session, "write_files", "no");
  const auto lose_patience = [](const bmod_progress* /*progress*/) { return 1; };
  bmod_watch(session, lose_patience, nullptr);
  std::istringstream lines(text + "\n!");
  for (std::string line; std::getline(lines, line);) {
    if (line.empty()) continue;
    call(session, line);
    const bmod_value* result = bmod_result(session);
    if (result == nullptr || bmod_result_json(session) == nullptr) std::abort();
    if (result->count > 0 && bytes_within(*result) == 0) std::abort();
  }
  bmod_close(session);
  return 0;
}
