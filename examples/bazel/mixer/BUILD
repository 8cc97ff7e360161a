cc_library(
    name = "mixer",
    srcs = ["mixer.c"],
    hdrs = ["mixer.h"],
    local_defines = ["HEADROOM=0.5f"],
    visibility = ["//visibility:public"],
    deps = ["//base"],
)
