#include "launcher/state/state_upkeep.hpp"

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

Result<> try_writing_in(const std::string& folder) {
  const std::string path = fmt::format("{}/.doctor-{}", folder, ::getpid());
  TRY(make_folders(folder));
  const auto written = replace_file(path, std::string(8192, 'x'));
  ::unlink(path.c_str());
  if (!written) return system_failure(printable(folder), written.error().code);
  return {};
}

}  // namespace

Leftovers clear_leftovers(const Places& places) {
  // A draft of the secret store lies at the top. 0.1.0 named it .secrets.XXXXXX.
  remove_abandoned_drafts(places.state);
  remove_abandoned(places.state, ".secrets.");
  return Leftovers(places.state + "/live");
}

Result<std::string> try_state_folder() {
  const Places places = TRY(Places::find());
  if (!places.unusable_state.empty()) {
    return fail("{} is not yours to write, so its secrets and approvals go unused; mend its owner or mode",
                printable(places.unusable_state));
  }
  for (const std::string& folder : {places.state, places.audit(), places.runtime}) {
    if (const auto written = try_writing_in(folder); !written)
      return fail("{}; no run can start until it can be written", written.error().message);
  }
  return printable(places.state);
}

}  // namespace execgate
