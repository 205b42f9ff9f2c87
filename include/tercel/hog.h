/* Histograms of oriented gradients (Dalal and Triggs, 2005), as cv::HOGDescriptor computes them.
 *
 * Images are u8 with 1, 3 or 4 channels; a fourth is ignored. Descriptors are within 1e-5 of
 * OpenCV's and scores within 1e-4, on every back end. */
#ifndef TERCEL_HOG_H
#define TERCEL_HOG_H

#include <tercel/boxes.h>
#include <tercel/memory.h>

TC_BEGIN_DECLS

/** Limits; past them a call returns TC_ERR_LIMIT. */
#define TC_HOG_MAX_WINDOW 4096 /**< A window's side, and the padding. */
#define TC_HOG_MAX_BINS 360
#define TC_HOG_MAX_LENGTH (1 << 24) /**< Values in a descriptor. */
#define TC_HOG_MAX_LEVELS 1024      /**< Levels that a pyramid really has. */
#define TC_HOG_MAX_SIDE (1 << 27)   /**< An image's side, and a stride. */
#define TC_HOG_MAX_FILE_BYTES (1 << 29)

typedef struct tc_hog_size {
    int32_t width, height;
} tc_hog_size;

typedef struct tc_hog_point {
    int32_t x, y;
} tc_hog_point;

/* ---- Descriptors' parameters, and detectors ---- */

/** Along each axis, `cell` divides `block`, and `block_stride` divides `window` - `block`. */
typedef struct tc_hog_params {
    tc_hog_size window;       /**< Default 64 x 128; at least 2 x 2. */
    tc_hog_size block;        /**< Default 16 x 16. */
    tc_hog_size block_stride; /**< Default 8 x 8. */
    tc_hog_size cell;         /**< Default 8 x 8. */
    int bins;                 /**< Default 9. */
    bool signed_gradient;     /**< Whether the bins span 360 degrees. By default they span 180. */
    bool gamma;               /**< Whether pixels' square roots are used, as they are by default. */
    double sigma;             /**< Of a block's Gaussian; 0 or less for (width + height) / 8. */
    double clip;              /**< The threshold of L2-Hys normalisation. Default 0.2. */
    int max_levels;           /**< Of the pyramid. Default 64. */
    int derivative_aperture, histogram_norm_type; /**< Kept for OpenCV's files; without effect. */
} tc_hog_params;

/** The parameters of cv::HOGDescriptor(). */
TC_API tc_hog_params tc_hog_defaults(void);

/** Parameters, and optionally a linear detector's weights. It never changes, so any number of
 * threads and contexts can share it. */
typedef struct tc_hog tc_hog;

/** Create a tc_hog.
 *
 * @param params   NULL for the defaults.
 * @param weights  One for each value of a descriptor in column order, then optionally a bias.
 *                 They are copied. With a `count` of 0 the result only computes descriptors.
 * @return TC_OK; TC_ERR_ARGUMENT if the geometry does not fit, or `count` does not fit it. */
TC_API tc_status tc_hog_create(const tc_hog_params *params, const float *weights, size_t count,
                               tc_hog **out);

/** OpenCV's two people detectors. */
typedef enum tc_hog_people {
    TC_HOG_PEOPLE_DEFAULT = 0, /**< 64 x 128, with gamma. */
    TC_HOG_PEOPLE_DAIMLER,     /**< 48 x 96, without. */
} tc_hog_people;

TC_API tc_status tc_hog_create_people(tc_hog_people which, tc_hog **out);

/** NULL is allowed. */
TC_API void tc_hog_destroy(tc_hog *hog);

/** The parameters, with the sigma in effect. They last as long as `hog`; NULL if that is. */
TC_API const tc_hog_params *tc_hog_params_of(const tc_hog *hog);

/** The weights as they were given. They last as long as `hog`; NULL if it has none. */
TC_API const float *tc_hog_weights(const tc_hog *hog, size_t *count);

/** Values in one window's descriptor: 3780 by default. */
TC_API size_t tc_hog_descriptor_length(const tc_hog *hog);

/** Values in one block: 36 by default. Bin b of the cell in column u and row v of a block is at
 * (u * cell rows + v) * bins + b. */
TC_API size_t tc_hog_block_length(const tc_hog *hog);

/* ---- OpenCV's detector files: YAML, XML and JSON ---- */

/** Read a file that cv::HOGDescriptor::save or tc_hog_save wrote. Its contents give the format.
 *
 * @param name  The top-level entry to read; NULL for the first.
 * @return TC_OK; TC_ERR_FILE, with the key and the cause in the message. */
TC_API tc_status tc_hog_load(const char *path, const char *name, tc_hog **out);

/** The same for a file's contents. */
TC_API tc_status tc_hog_parse(const char *text, size_t bytes, const char *name, tc_hog **out);

/** Write a file that OpenCV loads. `path` ends in .yml, .yaml, .xml or .json.
 *
 * @param name  Of the top-level entry; NULL to derive it from the file's name. */
TC_API tc_status tc_hog_save(const tc_hog *hog, const char *path, const char *name);

/* ---- One scale ---- */

/** Which windows of an image to visit. All zeros, or a NULL pointer to it, gives the defaults.
 *
 * Without locations, the windows' corners are -padding + n * stride, row by row, for as long as
 * the window fits the padded image. An image too small for any has no windows. */
typedef struct tc_hog_scan {
    tc_hog_size stride;  /**< 0 x 0 means a cell; for tc_hog_detect, the block stride. */
    tc_hog_size padding; /**< Mirrored; rounded up to a multiple of gcd(stride, block stride). */
    const tc_hog_point *locations; /**< Corners, in host memory, to visit instead of the grid. */
    size_t location_count;
    tc_channel_order order; /**< It decides ties between channels. */
} tc_hog_scan;

/** Where the windows or the blocks of an image lie. */
typedef struct tc_hog_grid {
    int64_t columns, rows; /**< With locations: one column, and a row for each. */
    tc_hog_point first;    /**< The corner of the first. */
    tc_hog_size step;
} tc_hog_grid;

TC_API tc_status tc_hog_window_grid(const tc_hog *hog, int64_t width, int64_t height,
                                    const tc_hog_scan *scan, tc_hog_grid *out);

/** The order of the blocks in a descriptor. */
typedef enum tc_hog_layout {
    TC_HOG_BY_COLUMN = 0, /**< OpenCV's, which weights are in. */
    TC_HOG_BY_ROW,
} tc_hog_layout;

/** Compute each window's descriptor. A location whose window leaves the padded image gets zeros.
 *
 * @param out  Room for windows x tc_hog_descriptor_length floats, on the host or the device. */
TC_API tc_status tc_hog_compute(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                                const tc_hog_scan *scan, tc_hog_layout layout, tc_buffer out);

/** The same for each image in turn, crops for example. Their descriptors follow each other. */
TC_API tc_status tc_hog_compute_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                                      const tc_hog_scan *scan, tc_hog_layout layout, tc_buffer out);

/** The grid of tc_hog_blocks: a block at every block stride of the padded image. Of `scan`, only
 * the padding and the channel order count. */
TC_API tc_status tc_hog_block_grid(const tc_hog *hog, int64_t width, int64_t height,
                                   const tc_hog_scan *scan, tc_hog_grid *out);

/** Compute each normalised block once, where descriptors repeat it for every window.
 *
 * @param out  Room for rows x columns x tc_hog_block_length floats. */
TC_API tc_status tc_hog_blocks(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                               const tc_hog_scan *scan, tc_buffer out);

TC_API tc_status tc_hog_blocks_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                                     const tc_hog_scan *scan, tc_buffer out);

/** Score each window: bias + weights . descriptor. A location whose window leaves the padded image
 * gets minus infinity. With `out` on the device, the call does not wait.
 *
 * @param out  Room for a float per window.
 * @return TC_OK; TC_ERR_ARGUMENT if `hog` has no weights. */
TC_API tc_status tc_hog_score(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                              const tc_hog_scan *scan, tc_buffer out);

TC_API tc_status tc_hog_score_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                                    const tc_hog_scan *scan, tc_buffer out);

/* ---- Detection ---- */

typedef struct tc_hog_search {
    tc_hog_scan scan;     /**< At each level. Locations need a `scale` of 1. */
    double threshold;     /**< The least score of a hit. Default 0. */
    double scale;         /**< From one level to the next. Default 1.05; 1 or less for one level. */
    tc_grouping grouping; /**< Ungrouped hits come in order of level, row and column. */
    bool trim;            /**< Whether boxes lose the margin that a window has around its object. */
    tc_hog_size margin;   /**< On each side of a window; 0 x 0 for an eighth of its height. */
    bool clip;            /**< Whether boxes are cut to the image, as they are by default. */
} tc_hog_search;

/** The defaults of cv::HOGDescriptor::detectMultiScale. */
TC_API tc_hog_search tc_hog_search_defaults(void);

/** Find objects at every scale. The boxes are OpenCV's, unless a score is within 1e-4 of the
 * threshold. The call waits for the device once, and drops no hit however many there are.
 *
 * @param search  NULL for the defaults.
 * @param boxes   Receives `*count` values of tc_box.
 * @return TC_OK; TC_ERR_ARGUMENT if `hog` has no weights. */
TC_API tc_status tc_hog_detect(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                               const tc_hog_search *search, tc_storage *boxes, size_t *count);

/** The same for each frame, uploading one while the device works on another.
 *
 * @param counts  Receives a count for each frame. The frames' boxes follow each other. */
TC_API tc_status tc_hog_detect_batch(tc_context *ctx, const tc_hog *hog, tc_batch frames,
                                     const tc_hog_search *search, tc_storage *boxes,
                                     size_t *counts);

TC_END_DECLS

#endif
