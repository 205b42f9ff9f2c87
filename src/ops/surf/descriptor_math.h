/* From a patch to a descriptor: sums of weighted gradients over 4 x 4 blocks. */
#ifndef TC_OPS_SURF_DESCRIPTOR_MATH_H
#define TC_OPS_SURF_DESCRIPTOR_MATH_H

#include "ops/surf/window_math.h"

#define TC_SURF_CELLS (TC_SURF_PATCH * TC_SURF_PATCH)
#define TC_SURF_BLOCKS 16
#define TC_SURF_BLOCK_SIDE 5

/* OpenCV's Gaussian of sigma 3.3, whose two middle taps are too high. */
TC_CONSTANT float tc_surf_gaussian[TC_SURF_PATCH - 1] = {
    0.0019170275f, 0.00438076f,  0.009132515f, 0.017368056f, 0.030132275f,
    0.04769057f,   0.068857774f, 0.09069709f,  0.108981706f, 0.120842226f,
    0.120842226f,  0.108981706f, 0.09069709f,  0.068857774f, 0.04769057f,
    0.030132275f,  0.017368056f, 0.009132515f, 0.00438076f,  0.0019170275f,
};

TC_INLINE int tc_surf_descriptor_length(bool extended)
{
    return TC_SURF_BLOCKS * (extended ? 8 : 4);
}

/* Adds a gradient and its magnitude to sums[0] and [1]; or to [2] and [3] if `other` is negative.
 */
TC_INLINE void tc_surf_add_by_sign(float *sums, float gradient, float other)
{
    const float apart = gradient * (float)(other < 0);
    sums[0] += gradient - apart;
    sums[1] += tc_fabs(gradient - apart);
    sums[2] += apart;
    sums[3] += tc_fabs(apart);
}

/* A block's part of the descriptor, not yet normalised: four values, or eight if extended. */
typedef struct tc_surf_block {
    float values[8];
} tc_surf_block;

TC_INLINE tc_surf_block tc_surf_sum_block(TC_LOCAL const tc_u8 *patch, int number, bool extended)
{
    const int top = number / 4 * TC_SURF_BLOCK_SIDE, left = number % 4 * TC_SURF_BLOCK_SIDE;
    tc_surf_block block = {{0}};
    for (int row = top; row < top + TC_SURF_BLOCK_SIDE; row++) {
        TC_LOCAL const tc_u8 *upper = patch + row * TC_SURF_PATCH_PITCH + left;
        TC_LOCAL const tc_u8 *lower = upper + TC_SURF_PATCH_PITCH;
        TC_UNROLL
        for (int i = 0; i < TC_SURF_BLOCK_SIDE; i++) {
            const int falling = lower[i + 1] - upper[i], rising = upper[i + 1] - lower[i];
            const float weight = tc_surf_gaussian[row] * tc_surf_gaussian[left + i];
            const float dx = (float)(falling + rising) * weight;
            const float dy = (float)(falling - rising) * weight;
            if (extended) {
                tc_surf_add_by_sign(block.values, dx, dy);
                tc_surf_add_by_sign(block.values + 4, dy, dx);
            } else {
                block.values[0] += dx;
                block.values[1] += dy;
                block.values[2] += tc_fabs(dx);
                block.values[3] += tc_fabs(dy);
            }
        }
    }
    return block;
}

TC_INLINE float tc_surf_block_squares(const tc_surf_block *block)
{
    float squares = 0;
    TC_UNROLL
    for (int i = 0; i < 8; i++)
        squares += block->values[i] * block->values[i];
    return squares;
}

/* The factor that gives unit length to values whose squares have this sum. */
TC_INLINE float tc_surf_normaliser(float squares)
{
    return 1.0f / (tc_sqrt(squares) + 0x1p-23f);
}

#endif
