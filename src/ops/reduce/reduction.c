#include "ops/reduce/reduction.h"

tc_reduction_plan tc_plan_reduction(tc_batch a, tc_batch b, tc_batch masks)
{
    static const tc_u32 sign_bits[TC_TYPE_COUNT] = {
        [TC_S8] = 0x80808080, [TC_S16] = 0x80008000, [TC_S32] = 0x80000000};
    if (a.count == 0)
        return (tc_reduction_plan){};
    const tc_type type = a.images->type;
    return (tc_reduction_plan){
        .value_bytes = (tc_s32)tc_type_size(type),
        .is_float = type == TC_F32 || type == TC_F64,
        .sign_bits = sign_bits[type],
        .channels = (tc_u32)a.images->channels,
        .has_b = b.count > 0,
        .masked = masks.count > 0,
    };
}

tc_variant_index tc_variant_of(const tc_reduction_plan *plan)
{
    if (plan->is_float)
        return plan->value_bytes == 4 ? TC_FOR_F32 : TC_FOR_F64;
    return plan->value_bytes == 1 ? TC_FOR_U8 : plan->value_bytes == 2 ? TC_FOR_U16 : TC_FOR_U32;
}

tc_status tc_reduce(tc_context *ctx, const tc_reduction *reduction)
{
    TC_REQUIRE_POINTER(ctx);
    if (reduction->a.count == 0)
        return TC_OK;
    TC_TRY(tc_check_buffer(reduction->out, sizeof(double), "out"));
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(reduction->a),
                         tc_batch_device(reduction->b), tc_batch_device(reduction->masks),
                         reduction->out.device));
    return tc_call_end(&call, call.gpu ? tc_reduce_on_gpu(&call, reduction)
                                       : tc_reduce_on_cpu(&call, reduction));
}
