#pragma once

#include <functional>
#include <memory>

#include "engine/base/result.hpp"

namespace execgate {

// Is shown each host that a client names, as HOST or HOST:PORT. An error ends the connection.
using HostCheck = std::function<Result<>(std::string_view)>;

// For a connection that leads to a company's HTTP proxy, not to the host itself.
struct ProxyForm {
  std::string authority;  // of the host
  std::string headers;    // whole lines
};

// Follows one HTTP/1 request to its end, so that the start of the next is known.
class RequestCheck {
 public:
  RequestCheck(const HostCheck& check_host, const ProxyForm* proxy);
  ~RequestCheck();

  // Appends what may go upstream to `cleared`, and returns how much of `bytes` it used. The head is used
  // whole.
  Result<size_t> feed(std::string_view bytes, std::string& cleared);
  bool is_done() const;
  // Whether another protocol may follow this request.
  bool may_switch() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace execgate
