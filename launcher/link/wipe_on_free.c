// The linker sends the supervisor's calls of free() here, so that no secret that it has read stays in its
// heap.
#include <malloc.h>
#include <string.h>

void __real_free(void* block);

void __wrap_free(void* block) {
  if (block != NULL) explicit_bzero(block, malloc_usable_size(block));
  __real_free(block);
}
