#include "engine/wire/request_path.hpp"

#include "engine/wire/url.hpp"

namespace execgate {
namespace {

Result<std::string> with_needed_escapes(std::string_view segment) {
  std::string out;
  for (size_t at = 0; (at = segment.find('%')) != std::string_view::npos; segment.remove_prefix(at + 3)) {
    const std::string_view escape = segment.substr(at, 3);
    const std::string byte = percent_decoded(escape);
    if (escape.size() != 3 || byte.size() != 1) return fail("its path has a % that starts no escape");
    const bool is_unreserved = std::isalnum(static_cast<unsigned char>(byte[0])) != 0 ||
                               std::string_view("-._~").find(byte[0]) != std::string_view::npos;
    out.append(segment.substr(0, at)).append(is_unreserved ? std::string_view(byte) : escape);
  }
  return out.append(segment);
}

Result<> add_segment(RequestPath& path, const std::string& segment) {
  std::string decoded = percent_decoded(segment);
  if (decoded.find('\\') != std::string::npos) return fail("its path has a backslash");
  if (printable(decoded) != decoded) return fail("its path has an invisible character, or is not UTF-8");
  if (percent_decoded(decoded) != decoded) return fail("its path is escaped twice");
  for (std::string_view piece : split(decoded, '/')) {
    piece = piece.substr(0, piece.find(';'));
    if (piece.starts_with('.') && piece.find_first_not_of(". ") == std::string_view::npos && piece != "...")
      return fail("its path has a hidden dot segment");
    if (!piece.empty()) path.lenient_segments.emplace_back(piece);
  }
  path.text.append("/").append(segment);
  path.segments.push_back(std::move(decoded));
  return {};
}

}  // namespace

Result<RequestPath> RequestPath::parse(std::string_view path) {
  if (!path.starts_with('/')) return fail("its target is not a path");
  if (path.find_first_of("?#") != std::string_view::npos) return fail("its path has a ? or a #");
  Words kept;
  bool ends_in_dots = false;
  for (const std::string_view raw : split(path, '/')) {
    std::string segment = TRY(with_needed_escapes(raw));
    ends_in_dots = segment == "." || segment == "..";
    if (segment == ".." && kept.empty()) return fail("its path leads above the root");
    if (segment == "..") kept.pop_back();
    if (!ends_in_dots) kept.push_back(std::move(segment));
  }
  RequestPath parsed;
  for (const std::string& segment : kept) TRY(add_segment(parsed, segment));
  if (ends_in_dots || path.ends_with('/')) parsed.text += '/';
  return parsed;
}

}  // namespace execgate
