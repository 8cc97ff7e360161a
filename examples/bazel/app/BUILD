load("@attrium//:defs.bzl", "attrium_test")

cc_binary(
    name = "app",
    srcs = ["main.c"],
    deps = ["//mixer"],
)

attrium_test(
    name = "real_time",
    closed_world = True,
    rules = ["attrium.toml"],
    target = ":app",
)
