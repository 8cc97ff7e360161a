cc_library(
    name = "base",
    srcs = ["buffer.c"],
    hdrs = ["buffer.h"],
    visibility = ["//visibility:public"],
)
