#pragma once

#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {

// Does what the C library's resolver does, /etc/hosts and the search list, with the NameService as its
// server. `on_lookup` may run at once.
void look_up_as_client(NameService& names, std::string_view name, const Caller& caller,
                       Resolver::OnLookup on_lookup);

}  // namespace execgate
