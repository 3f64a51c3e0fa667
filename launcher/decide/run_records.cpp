#include "launcher/decide/run_records.hpp"

#include <sys/utsname.h>

#include "launcher/base/version.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {

std::string user_fields(std::string_view name_key, std::string_view id_key, uid_t user) {
  return fmt::format(R"(,"{}":{},"{}":{})", name_key, json_string(user_name(user)), id_key, user);
}

std::string start_fields(const RunFacts& facts) {
  utsname system{};
  ::uname(&system);
  return user_fields("user", "uid", facts.user) +
         fmt::format(R"(,"host":{},"workspace":{},"version":"{}","agent":{},"view":"{}")",
                     json_string(system.nodename), json_string(facts.workspace), execgate_version(),
                     json_string(facts.agent), facts.has_private_view ? "private" : "shared");
}

std::string policy_fields(const Policy& policy) {
  Words files;
  for (const PolicySource& source : policy.sources) {
    files.push_back(fmt::format(R"({{"path":{},"layer":"{}","mode":"{}","sha256":"{}"}})",
                                json_string(source.name), name_of(source.layer),
                                source.reports_only ? "report" : "enforce", source.sha256));
  }
  return fmt::format(R"(,"policies":[{}])", join(files, ","));
}

}  // namespace execgate
