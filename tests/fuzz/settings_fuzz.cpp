#include <cstdint>
#include <cstdlib>

#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/settings_filter.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  const std::string text(data, data + size);
  for (const TextKind kind : {TextKind::variable, TextKind::setting, TextKind::command, TextKind::code})
    redacted(text, kind);
  for (const char* name :
       {".json", ".toml", ".yaml", ".xml", ".npmrc", "pip.conf", ".properties", ".env", ".yarnrc"}) {
    const SettingsFormat format = settings_format_of(name);
    auto root = parse_settings(format, text);
    if (!root) continue;
    if (format == SettingsFormat::json &&
        parse_settings(format, print_settings(format, *root)) != root.value())
      std::abort();
    remove_secrets(*root, size % 2 == 0 ? SecretHandling::drop : SecretHandling::replace);
    print_settings(format, *root);
  }
  return 0;
}
