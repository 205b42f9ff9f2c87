/* The library's version, and how its calls report failure. */
#ifndef TERCEL_STATUS_H
#define TERCEL_STATUS_H

#define TC_VERSION "0.1.0"

#define TC_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define TC_BEGIN_DECLS extern "C" {
#define TC_END_DECLS }
#else
#define TC_BEGIN_DECLS
#define TC_END_DECLS
#endif

TC_BEGIN_DECLS

/** What a call returns. The library never prints and never aborts. */
typedef enum tc_status {
    TC_OK = 0,
    TC_ERR_ARGUMENT, /**< An argument is null, out of range, or does not fit another. */
    TC_ERR_TYPE,     /**< The operation or the device does not take this type or channel count. */
    TC_ERR_LIMIT,    /**< The input is past a documented limit. */
    TC_ERR_MEMORY,   /**< Host or device memory ran out. The context still works. */
    TC_ERR_DEVICE,   /**< The device is absent, or its driver failed. */
    TC_ERR_FILE,     /**< A file cannot be read, written or understood. */
} tc_status;

/** Describe the calling thread's latest failure, naming the argument and the cause.
 *
 * The text stays valid until the thread's next call into the library. */
TC_API const char *tc_error_message(void);

/** The TC_VERSION that the library was built with. */
TC_API const char *tc_version(void);

TC_END_DECLS

#endif
