// Most runs never use OpenSSL, yet relocating its tables would dirty a hundred pages at every start. The
// linker sends three calls here, so that this waits until OpenSSL is initialised. An earlier use would crash.
#include <elf.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
extern uintptr_t __ehdr_start[], openssl_tables_start[], openssl_tables_end[];
extern Elf64_Dyn _DYNAMIC[];
#pragma GCC visibility pop

int __real___libc_start_main(void*, int, char**, void*, void*, void*, void*);
int __real_OPENSSL_init_crypto(uint64_t, const void*);
void __real_OPENSSL_cpuid_setup(void);

// An even entry is the offset of a word to relocate. An odd one is a bitmap of the 63 words that follow.
static const Elf64_Relr* entries;
static size_t entry_count;
static bool openssl_is_ready;

// These two run before anything is relocated, and before there is a stack guard.
__attribute__((no_stack_protector)) static void relocate(bool of_openssl) {
  const uintptr_t base = (uintptr_t)__ehdr_start;
  uintptr_t* next = NULL;
  for (size_t index = 0; index < entry_count; ++index) {
    const bool is_bitmap = entries[index] % 2 == 1;
    uintptr_t* first = is_bitmap ? next : (uintptr_t*)(base + entries[index]);
    next = first + (is_bitmap ? 63 : 1);
    if (!of_openssl && first >= openssl_tables_start && next <= openssl_tables_end) continue;
    for (Elf64_Relr bits = is_bitmap ? entries[index] >> 1U : 1; bits != 0; bits &= bits - 1) {
      uintptr_t* word = first + __builtin_ctzl(bits);
      if (of_openssl == (word >= openssl_tables_start && word < openssl_tables_end)) *word += base;
    }
  }
}

__attribute__((no_stack_protector)) int __wrap___libc_start_main(void* main, int argc, char** argv,
                                                                 void* init, void* fini, void* loader_fini,
                                                                 void* stack) {
  for (Elf64_Dyn* tag = _DYNAMIC; tag->d_tag != DT_NULL; ++tag) {
    if (tag->d_tag == DT_RELR) entries = (const Elf64_Relr*)((uintptr_t)__ehdr_start + tag->d_un.d_ptr);
    if (tag->d_tag != DT_RELRSZ) continue;
    entry_count = tag->d_un.d_val / sizeof(Elf64_Relr);
    tag->d_un.d_val = 0;  // leaves none for the C library
  }
  relocate(false);
  return __real___libc_start_main(main, argc, argv, init, fini, loader_fini, stack);
}

static void prepare_openssl(void) {
  char* first_page = (char*)openssl_tables_start - (uintptr_t)openssl_tables_start % getpagesize();
  const size_t length = (char*)openssl_tables_end - first_page;
  if (mprotect(first_page, length, PROT_READ | PROT_WRITE) != 0) return;
  relocate(true);
  openssl_is_ready = mprotect(first_page, length, PROT_READ) == 0;
}

int __wrap_OPENSSL_init_crypto(uint64_t options, const void* settings) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  return pthread_once(&once, prepare_openssl) == 0 && openssl_is_ready &&
         __real_OPENSSL_init_crypto(options, settings);
}

// Slow in a virtual machine. OpenSSL calls it at every start, and again when it is initialised.
void __wrap_OPENSSL_cpuid_setup(void) {
  if (openssl_is_ready) __real_OPENSSL_cpuid_setup();
}
