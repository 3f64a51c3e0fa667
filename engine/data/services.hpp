#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/base/environment.hpp"

namespace execgate {

// A service whose credential needs no policy entry. Lists are separated by spaces.
struct Service {
  std::string_view name;
  std::string_view variables;  // the first that is set counts
  std::string_view hosts;      // on port 443; %s is a region or a resource
  std::string_view header;     // or several, where clients differ
  std::string_view format;
  std::string_view base_url_variables{};  // point its clients at another host
  bool serves_models = true;
  // Where a client keeps a login that one of the variables would override: VARIABLE/file.
  std::string_view login_file{};
  std::string_view place_variables{};  // give the %s; one that ends in _ is the start of a name
  std::string_view usual_place{};
  std::string_view claude_switch{};  // the variable that has Claude Code use it
  // Clients cannot be given the token, but these NAME=value entries have them send none.
  std::string_view no_login_variables{};

  Words hosts_in(const Environment& environment) const;
  // Whether a variable says where its clients go.
  bool is_directed_by(std::string_view variable) const;
};

std::span<const Service> known_services();
// By its name or by one of its variables; null where there is none.
const Service* find_service(std::string_view name);
// None where there is no such service.
std::vector<std::string_view> base_url_variables(std::string_view service);

}  // namespace execgate
