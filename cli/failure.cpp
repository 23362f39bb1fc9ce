#include "cli/failure.hpp"

#include "lang/base/interrupt.hpp"

namespace bmod::cli {

std::optional<Failure> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const UsageError& error) {
    return Failure{error.diagnostic, wrong_usage};
  } catch (const Error& error) {
    return Failure{error.diagnostic, script_error};
  } catch (const Interrupted&) {
    return Failure{{"interrupted"}, interrupted};
  } catch (const std::bad_alloc&) {
    return Failure{{"this needs more memory than there is"}, script_error};
  } catch (const std::exception& fault) {
    return Failure{
        {fmt::format("bmod went wrong: {}", fault.what()), "this is a fault in bmod; please report it with the script"},
        script_error};
  }
}

}  // namespace bmod::cli
