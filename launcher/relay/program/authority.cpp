#include "launcher/relay/program/authority.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <deque>
#include <map>

#include "engine/secrets/credential.hpp"

namespace execgate::relay {
namespace {

template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<void (*)(T*), Free>>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using X509Certificate = Owned<X509, X509_free>;
using TlsContext = Owned<SSL_CTX, SSL_CTX_free>;
using Session = Owned<SSL, SSL_free>;
using Buffer = Owned<BIO, BIO_free_all>;

constexpr unsigned char http_1_1[] = "\x08http/1.1";
constexpr unsigned char any_http_1[] = "\x08http/1.1\x08http/1.0";
constexpr long seconds_a_day = 86400;
constexpr size_t max_remembered_hosts = 256;

Result<> openssl_did(bool succeeded, std::string_view what) {
  if (succeeded) return {};
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return fail("cannot {}: {}", what, reason != nullptr ? reason : "OpenSSL failed");
}

Result<Key> make_key() {
  Key key(EVP_EC_gen("P-256"));
  TRY(openssl_did(key != nullptr, "make a key"));
  return key;
}

// X509_set_pubkey would set up all of OpenSSL's encoders and decoders, which is a third of the start's cost.
// The root's public key is only ever written out, so its bytes are enough.
bool put_root_key(X509* certificate, EVP_PKEY* key) {
  unsigned char* point = nullptr;
  const size_t size = EVP_PKEY_get1_encoded_public_key(key, &point);
  return size > 0 &&
         X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate), OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
                                V_ASN1_OBJECT, OBJ_nid2obj(NID_X9_62_prime256v1), point,
                                static_cast<int>(size)) == 1;
}

struct Subject {
  const char* name;
  EVP_PKEY* key;
  std::vector<std::pair<int, std::string>> extensions;
};

// Without an issuer, the certificate signs itself.
Result<X509Certificate> make_certificate(const Subject& subject, X509* issuer, EVP_PKEY* issuer_key) {
  X509Certificate certificate(X509_new());
  X509* made = certificate.get();
  const Owned<BIGNUM, BN_free> serial(BN_new());
  if (issuer == nullptr) issuer = made;
  bool good = made != nullptr && serial && X509_set_version(made, X509_VERSION_3) &&
              BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
              BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) &&
              X509_gmtime_adj(X509_getm_notBefore(made), -seconds_a_day) &&
              X509_gmtime_adj(X509_getm_notAfter(made), 365 * seconds_a_day) &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_UTF8,
                                         reinterpret_cast<const unsigned char*>(subject.name), -1, -1, 0) &&
              X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
              (issuer == made ? put_root_key(made, subject.key) : X509_set_pubkey(made, subject.key) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : subject.extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        good ? X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()) : nullptr);
    good = extension && X509_add_ext(made, extension.get(), -1);
  }
  TRY(openssl_did(good && X509_sign(made, issuer_key, EVP_sha256()) > 0, "make a certificate"));
  return certificate;
}

int choose_http_1(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                  const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  return SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, any_http_1, sizeof any_http_1 - 1,
                               offered, offered_size) == OPENSSL_NPN_NEGOTIATED
             ? SSL_TLSEXT_ERR_OK
             : SSL_TLSEXT_ERR_ALERT_FATAL;
}

Result<TlsContext> make_context(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method));
  TRY(openssl_did(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION), "set up TLS"));
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

// Verifies servers against a bundle. Parsing all of one takes 30 ms, and a run needs one or two of its
// certificates, so only their names are read at first.
class Bundle {
 public:
  explicit Bundle(const std::string& text) {
    const Buffer input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
    while (input && BIO_pending(input.get()) > 0) {
      unsigned char* bytes = nullptr;
      long size = 0;
      if (!PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509_TRUSTED, input.get(), nullptr, nullptr))
        continue;
      if (Name subject = subject_of(bytes, size))
        unparsed_.push_back({std::move(subject), {bytes, bytes + size}});
      OPENSSL_free(bytes);
    }
    ERR_clear_error();
  }

  // A chain ends at the first trusted certificate, which is one that the server sent, or issued one.
  static int verify(X509_STORE_CTX* check, void* bundle) {
    const STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(check);
    for (int index = 0; index < sk_X509_num(sent); ++index) {
      const X509* certificate = sk_X509_value(sent, index);
      for (const X509_NAME* name : {X509_get_subject_name(certificate), X509_get_issuer_name(certificate)})
        static_cast<Bundle*>(bundle)->add_to(X509_STORE_CTX_get0_store(check), name);
    }
    return X509_verify_cert(check) > 0;
  }

 private:
  using Name = Owned<X509_NAME, X509_NAME_free>;
  struct Unparsed {
    Name subject;
    std::vector<unsigned char> bytes;
  };

  // RFC 5280, section 4.1: inside two sequences, it follows a version, if there is one, and four more fields.
  static Name subject_of(const unsigned char* at, long size) {
    constexpr int malformed = 0x80;
    const unsigned char* const end = at + size;
    for (int field = -2; field < 4; ++field) {
      long length = 0;
      int tag = 0, tag_class = 0;
      if ((ASN1_get_object(&at, &length, &tag, &tag_class, end - at) & malformed) != 0) return nullptr;
      if (field >= 0) at += length;
      if (field == 0 && tag_class == V_ASN1_CONTEXT_SPECIFIC) --field;
    }
    return Name(d2i_X509_NAME(nullptr, &at, end - at));
  }

  void add_to(X509_STORE* store, const X509_NAME* subject) {
    std::erase_if(unparsed_, [&](const Unparsed& each) {
      if (X509_NAME_cmp(each.subject.get(), subject) != 0) return false;
      const unsigned char* at = each.bytes.data();
      const X509Certificate certificate(d2i_X509_AUX(nullptr, &at, std::ssize(each.bytes)));
      if (certificate) X509_STORE_add_cert(store, certificate.get());
      ERR_clear_error();
      return true;
    });
  }

  std::vector<Unparsed> unparsed_;
};

class RunAuthority final : public Authority {
 public:
  Result<> make_root();
  const std::string& certificate() const override { return root_text_; }
  void trust(std::string certificates, std::vector<HostRule> only_for) override {
    (only_for.empty() ? trusted_ : further_trusted_) = std::move(certificates);
    if (!only_for.empty()) further_hosts_ = std::move(only_for);
  }
  Result<TlsStream> accept(const Destination& host, int socket, std::string already_read) override;
  Result<TlsStream> connect(const Destination& host, int socket) override;

 private:
  Result<X509*> certificate_for(const Destination& host);
  Result<TlsContext> make_client_context(const std::string& trusted);

  Key root_key_, host_key_;
  X509Certificate root_;
  std::string root_text_, trusted_, further_trusted_;
  std::vector<HostRule> further_hosts_;
  std::map<std::string, X509Certificate> hosts_;
  std::deque<Bundle> bundles_;
  TlsContext server_, client_, further_client_;
};

Result<> RunAuthority::make_root() {
  // The host's configuration could name modules to load, and clean-up at exit would only cost time.
  TRY(openssl_did(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) == 1,
                  "start OpenSSL"));
  root_key_ = TRY(make_key());
  const Subject subject{"execgate, for one run",
                        root_key_.get(),
                        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                         {NID_key_usage, "critical,keyCertSign"},
                         {NID_subject_key_identifier, "hash"}}};
  root_ = TRY(make_certificate(subject, nullptr, root_key_.get()));
  const Buffer text(BIO_new(BIO_s_mem()));
  TRY(openssl_did(text && PEM_write_bio_X509(text.get(), root_.get()), "write a certificate"));
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(text.get(), &bytes);
  root_text_.assign(bytes, size);
  return {};
}

Result<X509*> RunAuthority::certificate_for(const Destination& host) {
  if (const auto known = hosts_.find(host.host()); known != hosts_.end()) return known->second.get();
  if (!host_key_) host_key_ = TRY(make_key());
  if (hosts_.size() == max_remembered_hosts) hosts_.clear();
  const Subject subject{"execgate relay",
                        host_key_.get(),
                        {{NID_basic_constraints, "critical,CA:FALSE"},
                         {NID_key_usage, "critical,digitalSignature"},
                         {NID_ext_key_usage, "serverAuth"},
                         {NID_subject_key_identifier, "hash"},
                         {NID_authority_key_identifier, "keyid:always"},
                         {NID_subject_alt_name, (host.name.empty() ? "IP:" : "DNS:") + host.host()}}};
  X509Certificate made = TRY(make_certificate(subject, root_.get(), root_key_.get()));
  return hosts_.emplace(host.host(), std::move(made)).first->second.get();
}

Result<TlsStream> RunAuthority::accept(const Destination& host, int socket, std::string already_read) {
  if (!server_) {
    server_ = TRY(make_context(TLS_server_method()));
    SSL_CTX_set_alpn_select_cb(server_.get(), choose_http_1, nullptr);
  }
  X509* certificate = TRY(certificate_for(host));
  Session session(SSL_new(server_.get()));
  TRY(openssl_did(
      session && SSL_use_cert_and_key(session.get(), certificate, host_key_.get(), nullptr, 1) == 1,
      "accept a TLS connection"));
  SSL_set_accept_state(session.get());
  return TlsStream(session.release(), socket, std::move(already_read));
}

Result<TlsContext> RunAuthority::make_client_context(const std::string& trusted) {
  TlsContext context = TRY(make_context(TLS_client_method()));
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  // Companies often hand out the authority that signs, not its root.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_cert_verify_callback(context.get(), Bundle::verify, &bundles_.emplace_back(trusted));
  return context;
}

Result<TlsStream> RunAuthority::connect(const Destination& host, int socket) {
  const bool trusts_further = any_covers(further_hosts_, host);
  TlsContext& context = trusts_further ? further_client_ : client_;
  if (!context) context = TRY(make_client_context(trusts_further ? trusted_ + further_trusted_ : trusted_));
  Session session(SSL_new(context.get()));
  TRY(openssl_did(session && SSL_set_alpn_protos(session.get(), http_1_1, sizeof http_1_1 - 1) == 0 &&
                      SSL_set1_host(session.get(), host.host().c_str()) == 1 &&
                      (host.name.empty() || SSL_set_tlsext_host_name(session.get(), host.name.c_str()) == 1),
                  "make a TLS connection"));
  SSL_set_hostflags(session.get(),
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  SSL_set_connect_state(session.get());
  return TlsStream(session.release(), socket, "");
}

}  // namespace

Result<std::unique_ptr<Authority>> Authority::create() {
  auto authority = std::make_unique<RunAuthority>();
  TRY(authority->make_root());
  return authority;
}

}  // namespace execgate::relay
