#include "api/elf.h"
#include "fuzz.h"
#include "loader/manifest.h"

static void fuzz(char *bytes, size_t length)
{
    struct buffer code = { bytes, length, length };
    json_object_put(manifest_read(&code, &(struct error){ 0 }));
    free(text_copy(elf_function_at(&code, 0x1200)));
    free(text_copy(elf_needed(&code, "libasan.so.")));
}
