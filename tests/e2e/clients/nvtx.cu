// A library that includes NVIDIA's real NVTX headers, for ranges.py.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <string.h>

extern "C" {

int push(const char *text) {
    return nvtxRangePushA(text);
}

int pop(void) {
    return nvtxRangePop();
}

uint64_t start(const char *text) {
    return nvtxRangeStartA(text);
}

void end(uint64_t id) {
    nvtxRangeEnd(id);
}

void mark(const char *text) {
    nvtxMarkA(text);
}

static nvtxEventAttributes_t saying(int type, const void *message) {
    nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    attributes.messageType = type;
    memcpy(&attributes.message, &message, sizeof message);
    return attributes;
}

int push_in(const char *domain, const char *text) {
    nvtxEventAttributes_t attributes = saying(NVTX_MESSAGE_TYPE_ASCII, text);
    return nvtxDomainRangePushEx(nvtxDomainCreateA(domain), &attributes);
}

int pop_in(const char *domain) {
    return nvtxDomainRangePop(nvtxDomainCreateA(domain));
}

static void in_three_ways(nvtxDomainHandle_t domain, int type, const void *message) {
    nvtxEventAttributes_t attributes = saying(type, message);
    if (domain) {
        nvtxDomainMarkEx(domain, &attributes);
        nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &attributes));
        nvtxDomainRangePushEx(domain, &attributes);
        nvtxDomainRangePop(domain);
    } else {
        nvtxMarkEx(&attributes);
        nvtxRangeEnd(nvtxRangeStartEx(&attributes));
        nvtxRangePushEx(&attributes);
        nvtxRangePop();
    }
}

void with_payloads(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = saying(NVTX_MESSAGE_TYPE_ASCII, "outer");
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePushPayload(domain, NULL, 0);
    nvtxDomainRangePop(domain);
    nvtxRangePopPayload(domain, NULL, 0);
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &attributes), NULL, 0);
}

void every_form(void) {
    const wchar_t *wide = L"w\u00e9\u4e16\U0001F600";
    nvtxMarkW(wide);
    nvtxRangeEnd(nvtxRangeStartW(wide));
    nvtxRangePushW(wide);
    nvtxRangePop();
    in_three_ways(NULL, NVTX_MESSAGE_TYPE_ASCII, "ascii");
    in_three_ways(NULL, NVTX_MESSAGE_UNKNOWN, NULL);
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"d\u00f6main");
    in_three_ways(domain, NVTX_MESSAGE_TYPE_UNICODE, L"unicode");
    char passing[] = "registered";
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(domain, passing);
    memset(passing, 0, sizeof passing);
    in_three_ways(domain, NVTX_MESSAGE_TYPE_REGISTERED, registered);
    in_three_ways(domain, NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringW(domain, wide));
    nvtxDomainDestroy(domain);
}
}
