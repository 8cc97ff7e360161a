//! SPIR-V as an input: of `spirv -r`, and of the other commands.

use crate::support::Sandbox;

const LIBRARY: &str = r#"target triple = "spir64-unknown-unknown"
define spir_func i64 @next_item() {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %next = add i64 %id, 1
  ret i64 %next
}
declare spir_func i64 @_Z13get_global_idj(i32)
"#;

const KERNEL: &str = r#"target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %item = call spir_func i64 @next_item()
  store i64 %item, ptr addrspace(1) %out
  ret void
}
declare spir_func i64 @next_item()
"#;

fn with_library() -> Sandbox {
    let sandbox = Sandbox::with(&[("library.ll", LIBRARY), ("kernel.ll", KERNEL)]);
    sandbox.attrium("spirv library.ll -o library.data").exits(0, &[]);
    sandbox
}

#[test]
fn any_command_reads_spirv_whatever_its_name() {
    let sandbox = with_library();
    sandbox.attrium("verify library.data").exits(0, &[]);
    sandbox.attrium("analyze library.data").prints(&["next_item", "memory(none)"]);
    sandbox.attrium("link kernel.ll library.data -o -").prints(&["@k(", "define spir_func i64 @next_item("]);
}

#[test]
fn the_environment_decides_how_a_builtin_is_spelled() {
    let sandbox = with_library();
    sandbox.attrium("spirv -r library.data -o -").prints(&["@_Z13get_global_idj(i32 0)", "not __spirv_"]);
    let friendly = sandbox.attrium("spirv -r --spirv-target-env SPV-IR library.data -o -");
    friendly.prints(&["@_Z33__spirv_BuiltInGlobalInvocationIdi(i32 0)", "not get_global_id"]);
}

#[test]
fn a_module_that_is_cut_or_too_new_gives_its_word_and_no_output() {
    let sandbox = with_library();
    let mut bytes = sandbox.read("library.data");
    sandbox.write("cut.spv", &bytes[..bytes.len() - 4]);
    sandbox.attrium("spirv -r cut.spv -o out.ll").exits(1, &["cut.spv: error: word ", "= OpFunction"]);
    bytes[5] = 6;
    sandbox.write("new.spv", &bytes);
    sandbox
        .attrium("spirv -r --spirv-max-version 1.5 new.spv -o out.ll")
        .exits(1, &["word 1: this is SPIR-V 1.6"]);
    sandbox
        .attrium("spirv -r --spec-const 4:i32:1 new.spv -o out.ll")
        .exits(1, &["no specialisation constant"]);
    assert!(!sandbox.path("out.ll").exists());
}

#[test]
fn broken_debug_information_is_left_out_with_a_warning() {
    let described = "define void @f() !dbg !2 { ret void, !dbg !DILocation(line: 1, scope: !2) }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!3}
        !0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: \"f.cl\", directory: \"\")
        !2 = distinct !DISubprogram(name: \"f\", file: !1, type: !DISubroutineType(types: !{null}), unit: !0, spFlags: DISPFlagDefinition)
        !3 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let sandbox = Sandbox::with(&[("f.ll", described)]);
    sandbox.attrium("spirv f.ll").exits(0, &[]);
    sandbox.attrium("spirv -r f.spv -o -").prints(&["DISubprogram"]);
    // The operand of `DebugScope` becomes an id that nothing defines.
    let mut words: Vec<u32> =
        sandbox.read("f.spv").as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let scope = words.windows(5).position(|inst| inst[0] == 6 << 16 | 12 && inst[4] == 23);
    words[scope.unwrap() + 5] = 0;
    sandbox.write("f.spv", words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let run = sandbox.attrium("spirv -r f.spv -o out.ll");
    run.exits(0, &["warning: f.spv: its debug information is broken, and is left out: word "]);
    assert!(!String::from_utf8(sandbox.read("out.ll")).unwrap().contains("DISubprogram"));
}
