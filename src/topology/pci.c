/* PCI addresses as text. */
#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <tarn/affinity.h>

tarn_status tarn_pci_parse(const char *text, tarn_pci_address *address)
{
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t device = 0;
    uint64_t function = 0;

    REQUIRE(text);
    REQUIRE(address);

    struct text rest = text_trim(text_of(text));
    struct text slot = text_split(&rest, ".");
    struct text first = text_split(&slot, ":");
    struct text second = text_split(&slot, ":");
    bool has_domain = slot.start != nullptr;

    if ((has_domain && !text_to_hex(first, UINT32_MAX, &domain)) ||
        !text_to_hex(has_domain ? second : first, 0xff, &bus) ||
        !text_to_hex(has_domain ? slot : second, 0x1f, &device) || !text_to_hex(rest, 7, &function))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "'%.*s' is not a PCI address such as 0000:3b:00.0",
                         TEXT_ARGS(text_of(text)));
    *address = (tarn_pci_address){(uint32_t)domain, (uint8_t)bus, (uint8_t)device,
                                  (uint8_t)function, true};
    return TARN_OK;
}

const char *tarn_pci_format(tarn_pci_address address, char text[TARN_PCI_TEXT_BYTES])
{
    if (!text)
        return fail_null(__func__, "text");
    if (address.is_known)
        (void)snprintf(text, TARN_PCI_TEXT_BYTES, "%04x:%02x:%02x.%x", address.domain, address.bus,
                       address.device, address.function);
    else
        (void)snprintf(text, TARN_PCI_TEXT_BYTES, "unknown");
    return text;
}
