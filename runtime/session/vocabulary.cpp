#include "runtime/session/vocabulary.hpp"

#include "lang/base/text.hpp"
#include "runtime/script/natives.hpp"
#include "runtime/script/settings.hpp"

namespace bmod {

std::vector<Topic> all_topics() {
  std::vector<Topic> topics;
  for (const DistributionEntry& d : distribution_table())
    topics.push_back({"distributions", d.kind, d.name, d.signature, d.help, d.formula, d.example});
  for (const Question& q : question_table()) topics.push_back({"questions", "Answers", q.name(), q.signature, q.help});
  for (const Builtin& b : builtin_table())
    topics.push_back({"functions", b.kind, b.name(), b.signature, b.help, {}, b.example});
  for (const SpecialForm& f : form_table()) {
    topics.push_back({f.kind.empty() ? "questions" : "functions", f.kind.empty() ? "Future observations" : f.kind,
                      f.name(), f.signature, f.help});
  }
  return topics;
}

std::vector<std::string> topic_names() { return native_names(); }
std::vector<std::string> names_of_settings() { return setting_names(); }

std::vector<std::string> field_names_of(const Value& value) {
  if (value.object()) return value.object()->field_names();
  if (value.record()) return value.record()->names;
  std::vector<std::string> labels;
  const Array* array = value.boxed_array();
  if (array && !array->shape.empty() && array->shape[0].is_text())
    std::ranges::transform(array->shape[0].labels(), std::back_inserter(labels), text_of);
  return labels;
}

}  // namespace bmod
