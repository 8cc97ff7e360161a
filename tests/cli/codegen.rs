//! `attrium codegen`, and the facts behind it in `analyze` and `explain`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/payload");
const CODEGEN: &str = "codegen --target xe-hpc -o k.visaasm";

fn case(name: &str) -> Sandbox {
    Sandbox::with(&[("k.ll", &fs::read_to_string(format!("{CASES}/{name}.ll")).unwrap())])
}

fn kernel(body: &str, rest: &str) -> Sandbox {
    let header = "target triple = \"spir64\"\ndefine spir_kernel void @k(ptr addrspace(1) %out, i32 %n)";
    Sandbox::with(&[("k.ll", &format!("{header} {{\n{body}\nret void\n}}\n{rest}\n"))])
}

fn assembly(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("k.visaasm")).unwrap()
}

fn number_after(text: &str, label: &str) -> usize {
    text.lines().find_map(|line| line.strip_prefix(label)?.parse().ok()).expect(label)
}

#[test]
fn each_case_stays_within_its_bound_on_copies() {
    let paths: Vec<_> = fs::read_dir(CASES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 20);
    for path in paths {
        let source = fs::read_to_string(&path).unwrap();
        let sandbox = Sandbox::with(&[("k.ll", &source)]);
        let run = sandbox.attrium(&format!("{CODEGEN} k.ll --stats")).exits(0, &[]);
        let copies = number_after(&run.stderr, "payload-copies: ");
        assert!(
            copies <= number_after(&source, "; payload-copies-at-most: "),
            "{}: {copies}",
            path.display()
        );
        assert_eq!(assembly(&sandbox).matches("mov (M1_NM, 8) AP").count(), copies, "{}", path.display());
    }
}

#[test]
fn what_cannot_be_compiled_is_named_with_its_place() {
    let create = "@llvm.genx.GenISA.LSC2DBlockCreateAddrPayload.p0";
    let read = "@llvm.genx.GenISA.LSC2DBlockRead.v2i32";
    let declarations = format!(
        "declare void @unknown()
        declare ptr {create}(i64, i32, i32, i32, i32, i32, i32, i32, i32)
        declare <2 x i32> {read}(i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1, i1, i32)
        define void @again() {{\ncall void @again()\nret void\n}}
        @elsewhere = external addrspace(1) global i32"
    );
    let surface = "i64 0, i32 63, i32 0, i32 63, i32 0, i32 0";
    let block = |height| {
        format!(
            "%v = call <2 x i32> {read}({surface}, i32 32, i32 16, i32 {height}, i32 1, i1 0, i1 0, i32 0)"
        )
    };
    let stored = format!(
        "%v = call ptr {create}({surface}, i32 16, i32 2, i32 1)\nstore ptr %v, ptr addrspace(1) %out"
    );
    for (body, pieces) in [
        ("call void @unknown()", ["in @k: cannot compile a call to `unknown`", "call void @unknown()"]),
        ("call void @again()", ["in @again: cannot compile a recursive call", "call void @again()"]),
        ("%f = load ptr, ptr addrspace(1) %out\ncall void %f()", ["an indirect call", "call void %f()"]),
        (
            "%v = sitofp i32 %n to fp128\nstore fp128 %v, ptr addrspace(1) %out",
            ["a value of type fp128", "%v = sitofp"],
        ),
        ("%v = load volatile [100000 x i32], ptr addrspace(1) %out", ["more than 512 scalars", "%v = load"]),
        (
            "%v = alloca i32, i32 %n\nstore ptr %v, ptr addrspace(1) %out",
            ["of a variable size", "%v = alloca"],
        ),
        ("%v = load volatile i32, ptr addrspace(1) @elsewhere", ["the address of @elsewhere", "%v = load"]),
        (
            "%v = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic, align 2",
            ["its alignment", "%v = atomicrmw"],
        ),
        (&block("%n"), ["must be constants", "%v = call"]),
        (&block("33"), ["a 2D block access of a shape", "%v = call"]),
        (&stored, ["a payload that goes through memory", "%v = call"]),
    ] {
        let sandbox = kernel(body, &declarations);
        sandbox.attrium(&format!("{CODEGEN} k.ll")).exits(1, &["k.ll: error: in @", pieces[0], pieces[1]]);
        assert!(!sandbox.path("k.visaasm").exists());
    }
}

#[test]
fn the_kernels_and_the_target_are_checked() {
    let narrow =
        "define spir_kernel void @narrow() !intel_reqd_sub_group_size !0 {\nret void\n}\n!0 = !{i32 8}";
    let sandbox = kernel("", narrow);
    sandbox
        .attrium(&format!("{CODEGEN} k.ll"))
        .exits(1, &["in @narrow: cannot compile for a subgroup size of 8"]);
    sandbox.attrium(&format!("{CODEGEN} k.ll --kernel k")).exits(0, &[]);
    sandbox.attrium(&format!("{CODEGEN} k.ll --kernel missing")).exits(1, &["there is no kernel `missing`"]);
    sandbox.attrium("codegen k.ll --target gen9 -o k.visaasm").exits(2, &["xe-hpc"]);
    sandbox.write("host.ll", "target triple = \"x86_64-pc-linux-gnu\"");
    sandbox.attrium(&format!("{CODEGEN} host.ll")).exits(1, &["use spir64"]);
}

#[test]
fn a_name_stays_one_word_of_the_assembly() {
    let sandbox = kernel("", "define spir_kernel void @\"../a\\22\\0A.b\"() {\nret void\n}");
    sandbox.attrium(&format!("{CODEGEN} k.ll")).exits(0, &[]);
    assert_has(&assembly(&sandbox), &[".kernel \"k\"\n", ".kernel \"$2e$2e$2fa$22$0a$2eb\"\n"]);
}

#[test]
fn spirv_and_any_number_of_threads_give_the_same_code() {
    let sandbox = case("pointer-across-call");
    sandbox.attrium(&format!("{CODEGEN} k.ll -j 1")).exits(0, &[]);
    let expected = assembly(&sandbox);
    assert_has(&expected, &["call (M1, 16) instance_1", "call (M1, 16) instance_2"]);
    sandbox.attrium(&format!("{CODEGEN} k.ll -j 4")).exits(0, &[]);
    assert_eq!(assembly(&sandbox), expected);
    sandbox.attrium("spirv k.ll -o k.spv --spirv-allow-unknown-intrinsics").exits(0, &[]);
    sandbox.attrium(&format!("{CODEGEN} k.spv")).exits(0, &[]);
    assert_eq!(assembly(&sandbox), expected);
}

#[test]
fn analyze_shows_payloads_and_uniformity() {
    let sandbox = case("value-across-call");
    sandbox.attrium("analyze k.ll --function k").prints(&[
        "uniform: %out, %in, %n, %base, %first, %i, %p, %moved, %next, %more\n",
        "varying: %sum, %tile, %result, %lane, %slot\n",
        "payload %p after the call in %loop: live: none; constant: width=255 height=63 pitch=255 x=0 shape=271; \
         invariant in loop %loop: all but y\n",
    ]);
    let run = sandbox.attrium("analyze k.ll --function step --format json").exits(0, &[]);
    let function = &serde_json::from_str::<Value>(&run.stdout).unwrap()["functions"][0];
    let lanes =
        json!({"uniform": ["%p", "%q"], "varying": [], "divergent_branches": [], "uniform_result": true});
    assert_eq!(function["uniformity"], lanes);
    let point = function["payloads"]["points"]
        .as_array()
        .unwrap()
        .iter()
        .find(|point| point["payload"] == "%q")
        .unwrap();
    assert_eq!(point["live"], json!(["base", "width", "height", "pitch", "x", "y", "shape"]));
    assert_eq!(point["constant"], json!({"width": 255, "height": 63, "pitch": 255, "x": 0, "shape": 271}));
}

#[test]
fn explain_follows_a_payload_and_a_divergence() {
    let explain = "explain k.ll --function k --fact";
    let sandbox = case("pointer-needless-updates");
    sandbox
        .attrium(&format!("{explain} payload"))
        .prints(&["%p: payload", "the update is dead; live: all but x"]);
    sandbox.attrium(&format!("{explain} %n:payload")).exits(2, &["no such value as `%n`"]);
    let sandbox = case("value-divergent-update");
    sandbox
        .attrium(&format!("{explain} uniform"))
        .prints(&["%n: uniform: holds", "the branch in %entry: not uniform"]);
    sandbox.attrium(&format!("{explain} %moved:uniform")).prints(&[
        "%moved: not uniform",
        "k merges the ways of a divergent branch",
        "k may get another value in each lane  `%lane = call",
    ]);
}

#[test]
fn a_kernel_runs_from_the_command_line() {
    let body = "%id = call i64 @_Z13get_global_idj(i32 0)
        %slot = getelementptr float, ptr addrspace(1) %out, i64 %id
        %old = load float, ptr addrspace(1) %slot
        %factor = sitofp i32 %n to float
        %new = fmul float %old, %factor
        store float %new, ptr addrspace(1) %slot";
    let sandbox = kernel(body, "declare i64 @_Z13get_global_idj(i32)");
    sandbox.attrium(&format!("{CODEGEN} k.ll")).exits(0, &[]);
    sandbox.write("one.bin", 1f32.to_le_bytes());
    let simulate = |rest: &str| sandbox.attrium(&format!("simulate k.visaasm {rest}"));
    simulate("--global-size 3 --global-offset 1 --arg f32[5]:1.5,2 --arg i32:-2")
        .prints(&["ARG0: 1.5 -4.0 -3.0 -4.0 1.5\n"]);
    simulate("--arg f32[]:@one.bin --arg i32:0x10").prints(&["ARG0: 16.0\n"]);
    simulate("--global-size 3 --arg f32[2] --arg i32:1")
        .exits(1, &["k.visaasm:", "no memory has 4 bytes", "lsc_load"]);
    simulate("--arg f32[2] --arg i64:1").exits(1, &["buffer value:4"]);
    simulate("--arg f32[2] --arg i32:1 --max-instructions 2").exits(1, &["does not end"]);
    simulate("--arg i8:128").exits(2, &["`128` is no i8"]);
    simulate("--global-size 6 --local-size 4").exits(2, &["must divide"]);
    simulate("--kernel other").exits(2, &["one of: k"]);
    sandbox.attrium("simulate k.ll").exits(1, &["no kernel in vISA"]);
}

#[test]
fn a_library_that_is_not_libclc_is_refused() {
    let sandbox = kernel(
        "%x = sitofp i32 %n to float\n%r = frem float %x, 3.0\nstore float %r, ptr addrspace(1) %out",
        "",
    );
    sandbox.attrium(&format!("{CODEGEN} k.ll --libclc k.ll")).exits(1, &["is not libclc's"]);
    sandbox.attrium(&format!("{CODEGEN} k.ll --libclc absent.bc")).exits(2, &["cannot read absent.bc"]);
    sandbox.write("empty.ll", "target triple = \"nvptx64\"");
    sandbox.attrium(&format!("{CODEGEN} k.ll --libclc empty.ll")).exits(1, &["`frem`: it needs libclc"]);
}
