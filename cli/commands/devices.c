#include <stdlib.h>

#include "report.h"

typedef struct device_row {
    const char *name, *driver, *reason;
    const char *description; /* for a table */
    bool is_available, is_default, is_gpu;
    int32_t compute_units;
    uint64_t memory_mib;
} device_row;

static const column for_programs[] = {NAMED_COLUMN("available", device_row, is_available),
                                      NAMED_COLUMN("default", device_row, is_default),
                                      NAMED_COLUMN("gpu", device_row, is_gpu),
                                      COLUMN(device_row, compute_units),
                                      COLUMN(device_row, memory_mib),
                                      COLUMN(device_row, name),
                                      COLUMN(device_row, driver),
                                      COLUMN(device_row, reason),
                                      {0}};

static const column for_people[] = {NAMED_COLUMN("default", device_row, is_default),
                                    NAMED_COLUMN("units", device_row, compute_units),
                                    COLUMN(device_row, memory_mib),
                                    COLUMN(device_row, description),
                                    {0}};

static void print_row(report *r, const char *id, device_row row)
{
    g_autofree char *description = row.reason ? g_strconcat("unavailable: ", row.reason, nullptr)
                                              : g_strdup_printf("%s (%s)", row.name, row.driver);
    row.description = description;
    g_autoptr(GString) text = g_string_new(nullptr);
    format_record(r, (record_name){id, 0}, &row, nullptr, 0, text);
    print_record(r, text);
}

static void print_backend(report *r, tc_backend backend, tc_device chosen)
{
    int count = 0;
    if (tc_device_count(backend, &count) != TC_OK)
        print_row(r, tc_backend_name(backend), (device_row){.reason = tc_error_message()});
    for (int index = 0; index < count; index++) {
        tc_device_info info;
        if (tc_device_describe((tc_device){backend, index}, &info) != TC_OK) {
            print_row(r, tc_backend_name(backend), (device_row){.reason = tc_error_message()});
            continue;
        }
        print_row(r, info.id,
                  (device_row){.name = info.name,
                               .driver = info.driver,
                               .is_available = true,
                               .is_default = backend == chosen.backend && index == chosen.index,
                               .is_gpu = info.is_gpu,
                               .compute_units = info.compute_units,
                               .memory_mib = info.memory_bytes >> 20});
    }
}

static tc_device default_device(const settings *given)
{
    tc_context *ctx = nullptr;
    if (!given->device)
        return tc_best_device();
    if (tc_context_create(given->device, &ctx) != TC_OK)
        give_up("%s", tc_error_message());
    const tc_device named = tc_context_device(ctx);
    tc_context_destroy(ctx);
    return named;
}

static int run(const command *self, char **arguments)
{
    const settings *given = parse_options(self, arguments, (const GOptionEntry[]){{0}});
    const layout rows = {.summary = given->style == STYLE_TABLE ? for_people : for_programs};
    report r = plan_report(&rows, given->style, "device", nullptr, 0);
    r.key_width = (int)strlen("opencl:0");
    const tc_device chosen = default_device(given);
    for (int backend = 0; backend < TC_BACKEND_COUNT; backend++)
        print_backend(&r, (tc_backend)backend, chosen);
    finish_report(&r);
    return EXIT_SUCCESS;
}

const command devices_command = {
    .name = "devices",
    .summary = "List the devices, and say why a back end is missing",
    .details =
        "The default device gets the jobs that repay starting it. The rest stay on the CPU.\n"
        "\nExample:\n  tercel devices --json\n",
    .run = run,
};
