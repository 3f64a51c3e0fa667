#pragma once

#include <memory>
#include <string>

struct ssl_st;

namespace execgate::relay {

// One end of a TLS connection, over a non-blocking socket that it does not own. Without a session, the
// bytes pass as they are.
class TlsStream {
 public:
  enum class State { ready, wants_read, wants_write, closed, failed };
  struct Socket;

  TlsStream(ssl_st* session, int socket, std::string already_read);
  TlsStream(TlsStream&&) noexcept;
  TlsStream& operator=(TlsStream&&) noexcept;
  ~TlsStream();

  // Each says what keeps it from going on.
  State handshake();
  // Appends one record's bytes.
  State read(std::string& into);
  // Removes what it wrote.
  State write(std::string& from);
  // Tells the peer that nothing was cut off.
  State finish_writing();

  bool is_plain() const { return session_ == nullptr; }
  // After State::failed.
  const std::string& failure() const { return failure_; }
  bool peer_rejected_certificate() const { return rejected_; }

 private:
  State state_after(int returned);
  State plain_state(long returned, State waiting);

  std::unique_ptr<Socket> socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  std::string failure_;
  bool rejected_ = false;
};

}  // namespace execgate::relay
