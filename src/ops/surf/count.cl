/* Tells the host, and the later kernels, what the search has found. */
#include "ops/surf/gpu_state.h"

/* One group: places each image's keypoints among all, and reports how many each has. After an
 * overflow it reports how many were found, whatever the limit. */
TC_KERNEL(TC_SURF_THREADS)
tc_surf_count(TC_GLOBAL tc_surf_census *counted, TC_GLOBAL tc_surf_tally *tally, tc_u32 images,
              tc_u32 capacity, tc_u32 limit, TC_BUFFER_PARAMETERS(report), tc_u32 with_census,
              tc_signal signal)
{
    TC_EXCHANGE(exchange, TC_SURF_THREADS);
    tc_await_previous_kernel();
    TC_GLOBAL tc_surf_image_tally *tallies = tc_surf_image_tallies(tally);
    TC_GLOBAL tc_u32 *finds = tc_surf_image_finds(counted), *counts = TC_BUFFER_AT(tc_u32, report);
    const tc_surf_census census = *counted;
    const bool overflowed = census.found > capacity;
    tc_u32 ranks_before = 0, slots_before = 0;
    for (tc_u32 first = 0; first < images; first += TC_SURF_THREADS) {
        const tc_u32 image = first + tc_thread();
        const tc_u32 found = image < images ? finds[image] : 0, kept = TC_MIN(found, limit);
        tc_u32 ranks, slots;
        const tc_u32 end_rank = ranks_before + tc_group_scan_u32(exchange, found, &ranks);
        const tc_u32 end_slot = slots_before + tc_group_scan_u32(exchange, kept, &slots);
        ranks_before += ranks;
        slots_before += slots;
        if (image < images) {
            tallies[image].first_rank = end_rank - found;
            tallies[image].first_slot = end_slot - kept;
            finds[image] = 0;
            counts[image] = overflowed ? found : kept;
        }
    }
    tc_barrier();
    if (tc_thread() == 0) {
        const tc_surf_census none = {0, 0};
        const tc_surf_tally fresh = {overflowed ? 0 : census.found};
        *counted = none;
        *tally = fresh;
        if (with_census)
            *(TC_GLOBAL tc_surf_census *)(counts + images) = census;
        tc_raise_signal(signal);
    }
}
