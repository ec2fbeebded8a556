/* The drop-in's layouts and constants against those of the packaged headers. */
#include "abi.h"
#include "facts.h"
#include "support/harness.h"

TEST(layouts_and_constants_are_those_of_the_package)
{
    static const struct fact own[] = {FACTS};

    for (size_t i = 0; i < COUNT_OF(own); i++)
        test_check(own[i].value == packaged_facts[i].value, own[i].text, __FILE__, __LINE__);
}
