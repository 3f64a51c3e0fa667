#include "engine/http/secret_mask.hpp"

#include <algorithm>
#include <cctype>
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

std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.';
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

void SecretMask::add(std::string_view secret) {
  // A login that is gone has its placeholder for a secret, and the next login's reply must still show that.
  if (secret.size() < shortest_real_secret || is_placeholder(secret) ||
      std::ranges::count(forms_, secret) > 0)
    return;
  forms_.emplace_back(secret);
  // Some servers escape slashes in JSON.
  std::string in_json;
  for (const char c : secret)
    in_json += c == '/' || c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  for (const std::string& form : {in_json, form_encoded(secret)}) {
    if (form != secret) forms_.push_back(form);
  }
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
