/* The whole of tercel's API. */
#ifndef TERCEL_TERCEL_H
#define TERCEL_TERCEL_H

#include <tercel/boxes.h>
#include <tercel/context.h>
#include <tercel/device.h>
#include <tercel/features.h>
#include <tercel/grey.h>
#include <tercel/hog.h>
#include <tercel/image.h>
#include <tercel/integral.h>
#include <tercel/match.h>
#include <tercel/memory.h>
#include <tercel/moments.h>
#include <tercel/reduce.h>
#include <tercel/register.h>
#include <tercel/resize.h>
#include <tercel/status.h>
#include <tercel/surf.h>
#include <tercel/transform.h>

#endif
