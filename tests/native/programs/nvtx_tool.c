/* An NVTX injection library that prints what it is told. With the toolkit's header, the numbers and
 * layouts are NVIDIA's own. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef WITH_TOOLKIT
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#define ID(name, number) NVTX_##name
#define MESSAGE_AT offsetof(nvtxEventAttributes_t, message)
#else
#define ID(name, number) number
#define MESSAGE_AT 40
#endif

typedef void (*Function)(void);
typedef struct {
    size_t size;
    int (*get_table)(int module, Function*** table, unsigned* size);
} Callbacks;

static char texts[64][64];
static int text_count, range_count;

static const char* keep(const char* text) { return strncpy(texts[text_count++], text, 63); }
static const char* keep_in(const char* domain, const char* text) { return domain ? keep(text) : 0; }
static const char* message_of(const char* event) {
    return *(const char* const*)(event + MESSAGE_AT);
}

static int push(const char* domain, const char* event) {
    return printf("%s push %s\n", domain, message_of(event));
}
static int pop(const char* domain) { return printf("%s pop\n", domain); }
static uint64_t start(const char* domain, const char* event) {
    printf("%s start %s\n", domain, message_of(event));
    return (uint64_t)++range_count;
}
static void end(const char* domain, uint64_t range) { printf("%s end %d\n", domain, (int)range); }

int InitializeInjectionNvtx2(const void* (*get_exports)(uint32_t)) {
    const Callbacks* callbacks = get_exports(ID(ETID_CALLBACKS, 1));
    Function** table;
    unsigned size;
    if (!callbacks->get_table(ID(CB_MODULE_CORE2, 5), &table, &size) ||
        size != ID(CBID_CORE2_SIZE, 16))
        return 0;
    *table[ID(CBID_CORE2_DomainCreateA, 12)] = (Function)keep;
    *table[ID(CBID_CORE2_DomainRegisterStringA, 10)] = (Function)keep_in;
    *table[ID(CBID_CORE2_DomainRangePushEx, 4)] = (Function)push;
    *table[ID(CBID_CORE2_DomainRangePop, 5)] = (Function)pop;
    *table[ID(CBID_CORE2_DomainRangeStartEx, 2)] = (Function)start;
    *table[ID(CBID_CORE2_DomainRangeEnd, 3)] = (Function)end;
    return 1;
}
