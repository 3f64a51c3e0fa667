#pragma once

#include "engine/base/result.hpp"

// For `doctor`. Each tries a kernel feature in a throwaway child: what it found, or the cause and the remedy.
namespace execgate {

Result<std::string> try_seccomp_listener();
Result<std::string> try_tracing();
Result<std::string> try_lineage_tags();
Result<std::string> try_file_confinement();

}  // namespace execgate
