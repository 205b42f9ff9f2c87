/* Any bytes, as a detector file, give a detector or a message. */
#include <stdlib.h>

#include <tercel/hog.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tc_hog *hog = nullptr;
    const tc_status status =
        tc_hog_parse((const char *)data, size, size % 8 ? nullptr : "sample", &hog);
    if (status == TC_OK ? !hog : hog || status != TC_ERR_FILE || !*tc_error_message())
        abort();
    tc_hog_destroy(hog);
    return 0;
}
