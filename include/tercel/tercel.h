/* The whole of tercel's API. */
#ifndef TERCEL_TERCEL_H
#define TERCEL_TERCEL_H

#include <tercel/context.h>
#include <tercel/device.h>
#include <tercel/image.h>
#include <tercel/memory.h>
#include <tercel/status.h>

#endif
