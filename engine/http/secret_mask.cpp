#include "engine/http/secret_mask.hpp"

#include <algorithm>
#include <cstring>

#include "engine/base/base64.hpp"
#include "engine/secrets/credential.hpp"

namespace execgate {
namespace {

// A client can see what is held back. If that depended on the whole secret, it could have the server echo
// guesses and learn the secret a character at a time. So only this many count.
constexpr size_t telling_characters = 3;

size_t possible_start(std::string_view text, std::string_view form) {
  size_t start = text.size();
  // No secret spans lines, so a complete line, such as a server-sent event, is never held back.
  for (size_t held = 1; held <= text.size() && held < form.size(); ++held) {
    const size_t at = text.size() - held;
    if (text[at] < ' ') break;
    if (form.starts_with(text.substr(at, telling_characters))) start = at;
  }
  return start;
}

}  // namespace

void SecretMask::add(std::string_view secret) {
  if (secret.size() < shortest_real_secret || std::ranges::count(forms_, secret) > 0) return;
  forms_.emplace_back(secret);
  // Base64 turns each three bytes into four characters, and the secret may start anywhere among the three.
  for (size_t skipped = 0; skipped < 3; ++skipped) {
    forms_.push_back(to_base64(secret.substr(skipped, (secret.size() - skipped) / 3 * 3)));
  }
}

size_t SecretMask::apply(std::string& text) const {
  char* const end = text.data() + text.size();
  for (const std::string& form : forms_) {
    for (char* at = text.data(); (at = static_cast<char*>(memmem(at, end - at, form.data(), form.size())));) {
      at = std::fill_n(at, form.size(), '*');
    }
  }
  size_t released = text.size();
  for (const std::string& form : forms_) released = std::min(released, possible_start(text, form));
  return released;
}

}  // namespace execgate
