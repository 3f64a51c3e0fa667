#pragma once

#include "launcher/gates/socket/datagram/datagram_socket.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

// Where in the target's memory the parts of one message lie, for any of the send and receive calls.
class MessageLayout {
 public:
  // `index` picks a message of sendmmsg() or recvmmsg().
  static Result<MessageLayout> of(const SocketCall& call, size_t index = 0);
  static int flags_of(const SocketCall& call);

  bool has_control() const { return control_size_ > 0; }
  // The address is empty where the call gave none.
  Result<Datagram> read(const Target& target, size_t longest) const;
  // Returns how many bytes had room.
  Result<size_t> write(const Target& target, const Datagram& datagram) const;
  // Fills in `msg_len`, where the call has one.
  Result<> write_length(const Target& target, size_t length) const;

 private:
  struct Piece {
    uint64_t address;
    uint64_t size;
  };
  Result<> read_header(const Target& target);

  size_t word_ = 0;
  uint64_t header_ = 0;  // 0 for the calls that have none
  bool is_batch_ = false;
  std::vector<Piece> pieces_;
  uint64_t name_ = 0;
  uint64_t name_size_ = 0;  // the size for a send; where it lies for a receive
  uint64_t control_size_ = 0;
};

}  // namespace execgate
