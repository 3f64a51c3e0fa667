/* Gathers OpenSSL's tables of pointers for late_openssl.c. */
SECTIONS {
  .data.rel.ro.openssl : {
    HIDDEN(openssl_tables_start = .);
    *libcrypto.a:*(.data.rel.ro .data.rel.ro.*)
    *libssl.a:*(.data.rel.ro .data.rel.ro.*)
    HIDDEN(openssl_tables_end = .);
  }
}
INSERT BEFORE .data.rel.ro;
