/* The kernels of the search that nearest_plan.h describes. */
#include "ops/match/pack.cl"
#include "ops/match/rank.cl"
#include "ops/match/screen.cl"
