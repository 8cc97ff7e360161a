//! What LLVM 23 added, what a later release may add, and what earlier ones wrote that LLVM 22 does not upgrade.

use attrium_frontend::{bitcode, link, text, upgrade, verify};
use attrium_ir::{Module, Release};

const LLVM_23: &str = include_str!("releases/llvm-23.ll");

fn load(source: &str) -> Module {
    let mut module = text::parse("", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    upgrade::upgrade(&mut module);
    assert_eq!(verify::verify(&module), [], "{source}");
    module
}

fn written(module: &Module) -> Vec<u8> {
    let mut bytes = Vec::new();
    bitcode::write(module, &mut bytes).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Module {
    bitcode::read("input.bc", bytes).unwrap().remove(0)
}

#[track_caller]
fn assert_prints(module: &Module, expected: &str) {
    let found = text::to_string(module);
    found
        .trim()
        .lines()
        .zip(expected.trim().lines())
        .for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.trim(), expected.trim());
}

#[track_caller]
fn assert_holds(module: &Module, expected: &[&str]) {
    let found = text::to_string(module);
    expected.iter().for_each(|text| assert!(found.contains(text), "{text}\n{found}"));
}

#[test]
fn all_that_llvm_23_added_comes_back() {
    let module = load(LLVM_23);
    assert_prints(&module, LLVM_23);
    assert_prints(&read(&written(&module)), LLVM_23);
    assert_prints(&read(include_bytes!("releases/llvm-23.bc")), LLVM_23);
}

#[test]
fn other_spellings_of_llvm_23_are_read() {
    for (source, printed) in [
        ("@g = global float 0.1", "float 1.000000e-01"),
        ("@g = global half 0x1.8p1", "half 3.000000e+00"),
        ("@g = global float -nan(0x5)", "float f0xFFC00005"),
        ("@g = global double +snan(0x1)", "double f0x7FF0000000000001"),
        ("@g = global ppc_fp128 0.1", "ppc_fp128 f0xBC5999999999999A3FB999999999999A"),
        ("@g = global [2 x b8] c\"a\\00\"", "[b8 97, b8 0]"),
        ("@g = global <2 x ptr> splat (ptr null)", "<2 x ptr> zeroinitializer"),
        ("declare void @f() memory(target_mem: read)", "memory(target_mem0: read, target_mem1: read)"),
        ("declare void @f() denormal_fpenv(dynamic|dynamic, float: dynamic)", "denormal_fpenv(dynamic)"),
        ("module asm\n    \"a\"\n    \"b\"", "module asm \"a\"\nmodule asm \"b\"\n"),
        ("target datalayout = \"ve\" define void @f() { alloca <4 x i16> ret void }", "<4 x i16>, align 2"),
    ] {
        assert_holds(&load(source), &[printed]);
    }
}

#[test]
fn a_module_keeps_its_release() {
    let by = |compiler: &str| format!("!llvm.ident = !{{!0}} !0 = !{{!\"{compiler}\"}}");
    for (source, release) in [
        (String::new(), Release::Llvm22),
        (by("Debian clang version 22.1.8"), Release::Llvm22),
        (by("Apple clang version 26.1.0"), Release::Llvm22),
        (by("rustc version 1.98.1 (abc 2026-09-01)"), Release::Llvm22),
        (by("clang version 23.1.3"), Release::Llvm23),
        (by("Ubuntu clang version 24.0.0"), Release::Llvm23),
        (by("rustc version 1.100.0 (abc 2026-11-01)"), Release::Llvm23),
        ("@g = global float +inf".into(), Release::Llvm23),
        ("declare void @f(ptr dead_on_return(4))".into(), Release::Llvm23),
        ("declare ptr @llvm.returnaddress.p0(i32)".into(), Release::Llvm23),
    ] {
        let module = load(&source);
        assert_eq!((module.release, read(&written(&module)).release), (release, release), "{source}");
    }
}

#[test]
fn a_program_with_a_part_from_llvm_23_is_for_llvm_23() {
    let old = "module asm \"old\" @third = global float 0x3FD5555560000000
               define ptr @old() { %p = call ptr @llvm.returnaddress(i32 0) ret ptr %p }";
    let units = [("old", old), ("new", LLVM_23)].map(|(name, source)| link::Unit::new(name, load(source)));
    let module = link::link(units.into()).unwrap().module;
    assert_eq!(verify::verify(&module), []);
    assert_holds(
        &read(&written(&module)),
        &["f0x3EAAAAAB\n", "\"old\"\nmodule asm \"nop\"\nmodule asm(target_"],
    );
}

#[test]
fn attributes_that_have_only_a_code_go_back_to_it() {
    // A flag, a number, a type, a range, a list of ranges, and new payloads for `nofree` and `memory`.
    let source = r#"
%T = type { i8 }

declare void @f(ptr nonnull "attrium.code.200"="0" "attrium.code.201"="1 7" attrium.code.202(%T), i8 "attrium.code.203"="7 8 2 4" "attrium.code.204"="8 2 64 0 2 4 6" "attrium.code.62"="1 8") #0

attributes #0 = { nounwind "attrium.code.86"="1 216172782113783809" }"#;
    let module = load(source);
    let (pools, bytes) = (&module.pools, written(&module));
    let list = pools.attr_list(module.globals.values().next().unwrap().function().unwrap().attributes);
    assert!(
        [list.function, list.param(0), list.param(1)].iter().all(|&set| pools.attr_set(set).has_unknown())
    );
    let shorter = source.replace("attrium.code", "a");
    assert!(bytes.len() + 64 < written(&load(&shorter)).len(), "they are written as codes, not as strings");
    assert_holds(&read(&bytes), &source.split_whitespace().collect::<Vec<_>>());
}

#[test]
fn the_type_in_an_unknown_attribute_stays_defined() {
    let source = "%T = type { i8 }\n\ndeclare void @f(ptr future(%T) later(%missing))";
    assert_prints(&read(&written(&load(source))), source);
}

#[test]
fn a_gpu_module_gets_its_layout_in_bitcode() {
    let layout = |triple| read(&written(&load(&format!("target triple = \"{triple}\"")))).layout;
    assert_eq!(layout("amdgcn-amd-amdhsa").pointer_bits(3), 32);
    assert_eq!(layout("spirv32").pointer_bits(0), 32);
    assert_eq!(layout("x86_64-linux-gnu").text(), "");
}

#[test]
fn the_end_of_an_old_coroutine_no_longer_has_a_result() {
    let source = r#"
        declare i1 @llvm.coro.end(ptr, i1)
        declare i1 @llvm.coro.end.async(ptr, i1, ...)
        define i1 @f(ptr %frame) "coroutine.presplit"="0" personality ptr @f {
          %unused = call i1 (ptr, i1, ...) @llvm.coro.end.async(ptr %frame, i1 false, ptr @f, ptr %frame)
          %resumed = call i1 @llvm.coro.end(ptr %frame, i1 false)
          invoke i1 @f(ptr null) to label %done unwind label %unwind
        done:
          ret i1 %resumed
        unwind:
          %pad = cleanuppad within none []
          call i1 @llvm.coro.end(ptr null, i1 true) [ "funclet"(token %pad) ]
          cleanupret from %pad unwind to caller
        }"#;
    let expected = [
        "call void (ptr, i1, ...) @llvm.coro.end.async(ptr %frame, i1 false, ptr @f, ptr %frame)\n  \
         call void @llvm.coro.end(ptr %frame, i1 false, token none)\n  \
         %1 = call i1 @llvm.coro.is_in_ramp()\n  %resumed = xor i1 %1, true",
        "call void @llvm.coro.end(ptr null, i1 true, token none) [ \"funclet\"(token %pad) ]\n  cleanupret",
        "{ presplitcoroutine }",
    ];
    assert_holds(&load(source), &expected);
}

#[test]
fn old_debug_intrinsics_become_records_that_llvm_accepts() {
    let source = r#"
        declare void @llvm.dbg.addr(metadata, metadata, metadata)
        declare void @llvm.dbg.declare(metadata, metadata, metadata)
        define void @f(ptr %p) !dbg !3 {
          call void @llvm.dbg.addr(metadata ptr %p, metadata !4, metadata !DIExpression(DW_OP_plus_uconst, 4096, DW_OP_LLVM_fragment, 0, 8)), !dbg !5
          call void @llvm.dbg.declare(metadata float undef, metadata !4, metadata !DIExpression()), !dbg !5
          call void @llvm.dbg.declare(metadata ptr %p, metadata !4, metadata !{}), !dbg !5
          ret void
        }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "/")
        !2 = !{i32 2, !"Debug Info Version", i32 3}
        !3 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition)
        !4 = !DILocalVariable(name: "x", scope: !3)
        !5 = !DILocation(line: 1, scope: !3)"#;
    let record = "{\n    #dbg_value(ptr %p, !4, !DIExpression(DW_OP_plus_uconst, 4096, DW_OP_deref, \
                  DW_OP_LLVM_fragment, 0, 8), !5)\n  ret void";
    assert_holds(&load(source), &[record]);
}

#[test]
fn an_old_mark_on_an_index_is_dropped() {
    let source = "@table = external global { [4 x ptr] }
                  @slot = global ptr getelementptr ({ [4 x ptr] }, ptr @table, i32 0, inrange i32 0, i32 2)";
    assert_holds(&load(source), &["ptr @table, i32 0, i32 0, i32 2)"]);
}
