#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace execgate {

// A service whose credential needs no policy entry. Lists are separated by spaces.
struct Service {
  std::string_view name;
  std::string_view variables;  // the first that is set counts
  std::string_view hosts;      // on port 443
  std::string_view header;
  std::string_view format;
  std::string_view base_url_variables{};  // point its clients at another host
  std::string_view git_host{};            // takes the credential as the password of git over https
  // Where a client keeps a login that one of the variables would override: VARIABLE/file.
  std::string_view login_file{};

  bool serves_models() const { return git_host.empty(); }
};

std::span<const Service> known_services();
// By its name or by one of its variables; null where there is none.
const Service* find_service(std::string_view name);
// None where there is no such service.
std::vector<std::string_view> base_url_variables(std::string_view service);

}  // namespace execgate
