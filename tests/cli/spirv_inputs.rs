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
