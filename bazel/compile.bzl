"""Compiles a target's sources to IR, with the command lines of its own C++ toolchain."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

_SOURCES = ["c", "cc", "cpp", "cxx", "c++", "C"]

# These make a command name files that only the real compilation has.
_UNWANTED_FEATURES = ["header_modules", "module_maps", "layering_check", "use_header_modules", "thin_lto"]

def _expanded(ctx, attribute, is_split):
    """The words of one of the rule's attributes, as the rule itself reads them."""
    inputs = getattr(ctx.rule.attr, "additional_compiler_inputs", [])
    texts = getattr(ctx.rule.attr, attribute, [])
    texts = [ctx.expand_make_variables(attribute, ctx.expand_location(text, inputs), {}) for text in texts]
    return [word for text in texts for word in (ctx.tokenize(text) if is_split else [text])]

def _command(ctx, toolchain, features, context, source):
    cpp, is_c = ctx.fragments.cpp, source.extension == "c"
    action = ACTION_NAMES.c_compile if is_c else ACTION_NAMES.cpp_compile
    own = _expanded(ctx, "copts", True) + _expanded(ctx, "conlyopts" if is_c else "cxxopts", True)
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = source.path,
        user_compile_flags = cpp.copts + (cpp.conlyopts if is_c else cpp.cxxopts) + own,
        include_directories = context.includes,
        quote_include_directories = context.quote_includes,
        system_include_directories = depset(transitive = [context.system_includes, context.external_includes]),
        framework_include_directories = context.framework_includes,
        preprocessor_defines = depset(_expanded(ctx, "local_defines", False), transitive = [context.defines]),
        use_pic = toolchain.needs_pic_for_dynamic_libraries(feature_configuration = features) and
                  ctx.var["COMPILATION_MODE"] != "opt",
    )
    asked = {"feature_configuration": features, "action_name": action}
    words = [cc_common.get_tool_for_action(**asked)]
    words += cc_common.get_memory_inefficient_command_line(variables = variables, **asked)
    return words, cc_common.get_environment_variables(variables = variables, **asked)

def compile_to_ir(ctx, target, folder):
    """Adds an action for each C or C++ source of a target.

    Args:
      ctx: The aspect's context.
      target: A `cc_library`, `cc_binary` or `cc_test`.
      folder: Where the outputs go, within the target's package.

    Returns:
      The files of bitcode.
    """
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features + _UNWANTED_FEATURES,
    )
    seen = [target] + ctx.rule.attr.deps + getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [each[CcInfo].compilation_context for each in seen if CcInfo in each],
    )
    sources = [file for file in ctx.rule.files.srcs if file.extension in _SOURCES]
    others = [file for file in ctx.rule.files.srcs if file.extension not in _SOURCES]
    others += getattr(ctx.rule.files, "additional_compiler_inputs", [])
    outputs = []
    for source in sources:
        words, environment = _command(ctx, toolchain, features, context, source)
        stem = "%s/%s" % (folder, source.short_path.replace("../", "external/"))
        database, output = ctx.actions.declare_file(stem + ".json"), ctx.actions.declare_file(stem + ".bc")

        # An entry's directory is relative to its database.
        entry = {"directory": "../" * database.path.count("/"), "file": source.path, "arguments": words}
        ctx.actions.write(database, json.encode([entry]))
        ctx.actions.run(
            executable = ctx.executable._attrium,
            arguments = ["link", database.path, "--no-cache", "-j1", "-o", output.path],
            inputs = depset([source, database] + others, transitive = [context.headers, toolchain.all_files]),
            outputs = [output],
            # Else the debug info would name the sandbox, and no two outputs would be alike.
            env = dict(environment, PWD = "/proc/self/cwd"),
            use_default_shell_env = True,
            mnemonic = "AttriumCompile",
            progress_message = "Compiling %s to IR" % source.short_path,
        )
        outputs.append(output)
    return outputs
