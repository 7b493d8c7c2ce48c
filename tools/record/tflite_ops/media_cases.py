"""Audio, pooling, resizing and boxes."""

from dataclasses import replace

import numpy as np

from tools.record.tflite_ops.case import (
    QUANTIZED,
    RELU_N1_TO_1,
    SAME,
    case,
    constant,
    data,
    given,
    random,
    real,
    result,
)


def audio() -> None:
    case("RFFT2D", [real(2, 3, 10), [4, 8]], result("complex64"))
    case("AudioSpectrogram", [real(20, 1)], window_size=6, stride=5, magnitude_squared=True)
    band = {"lower_frequency_limit": 20, "upper_frequency_limit": 4000, "filterbank_channel_count": 6}
    case("Mfcc", [real(1, 2, 33, low=0.1), 16000], dct_coefficient_count=4, **band)


def images() -> None:
    window = {"padding": SAME, "stride_h": 2, "stride_w": 1, "filter_height": 3, "filter_width": 2}
    case("L2_POOL_2D", [real(1, 4, 3, 2)], **window)
    for dtype in ("float32", *QUANTIZED):
        case("AVERAGE_POOL_2D", [data(dtype, 1, 4, 4, 3)], **window)
        case("MAX_POOL_2D", [data(dtype, 1, 4, 3, 2)], fused_activation_function=RELU_N1_TO_1, **window)
        for corners, half in ((False, False), (True, False), (False, True)):
            modes = {"align_corners": corners, "half_pixel_centers": half}
            case("RESIZE_BILINEAR", [data(dtype, 1, 3, 5, 1), [7, 3]], **modes)
            if dtype == "int8":
                case("RESIZE_NEAREST_NEIGHBOR", [data(dtype, 1, 3, 5, 1), [7, 3]], **modes)
    case("RESIZE_BILINEAR", [data("int8", 1, 1, 60, 1), [1, 180]], half_pixel_centers=True)
    for dtype in ("float32", "int8"):
        case("SPACE_TO_BATCH_ND", [data(dtype, 1, 3, 4, 1), [2, 2], [[1, 0], [0, 2]]])
    case("BATCH_TO_SPACE_ND", [real(4, 2, 2, 1), [2, 2], [[1, 0], [0, 1]]])
    case("SPACE_TO_DEPTH", [real(1, 2, 4, 2)], block_size=2)
    case("DEPTH_TO_SPACE", [real(1, 1, 2, 8)], block_size=2)


def detection() -> None:
    corners = random.uniform(0, 0.4, (10, 2))
    inputs = [
        given(np.hstack([corners, corners + 0.5])),
        real(10, low=0, high=1),
        8,
        constant(0.4),
        constant(0.2),
    ]
    case("NON_MAX_SUPPRESSION_V4", inputs, [result("int32"), result("int32")])
    for overlap, sigma in ((0.4, 0), (1, 0.5)):
        inputs[3:] = [constant(overlap), constant(0.2), constant(sigma)]
        case("NON_MAX_SUPPRESSION_V5", inputs, [result("int32"), result(), result("int32")])
    options = {
        "num_classes": 3,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    for dtype, regular, count in (
        ("float32", False, 3),
        ("uint8", False, 2),
        ("float32", True, 4),
        ("uint8", True, 30),
    ):
        anchors = replace(data(dtype, 12, 4, low=0.2, high=0.8), role="constant")
        case(
            "TFLite_Detection_PostProcess",
            [data(dtype, 1, 12, 4), data(dtype, 1, 12, 4, low=0, high=1), anchors],
            [result() for _ in range(4)],
            max_detections=count,
            max_classes_per_detection=2 if count == 3 else 1,
            use_regular_nms=regular,
            nms_score_threshold=0.5,
            **options,
        )
