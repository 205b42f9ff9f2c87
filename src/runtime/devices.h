/* Devices by name and number, and the drivers behind them. */
#ifndef TC_RUNTIME_DEVICES_H
#define TC_RUNTIME_DEVICES_H

#include "cpu/isa.h"
#include "gpu/driver.h"

typedef struct tc_device_choice {
    bool automatic;
    tc_device device;
    tc_isa isa;
} tc_device_choice;

/* Reads a name that tc_context_create takes. It loads no driver. */
tc_status tc_parse_device(const char *name, tc_device_choice *choice);

/* Fails, saying why, if the device is not there. The CPU's driver is nullptr. */
tc_status tc_find_driver(tc_device device, const tc_driver **driver);

typedef struct tc_device_name {
    char text[16];
} tc_device_name;

tc_device_name tc_name_device(tc_device device);

#endif
