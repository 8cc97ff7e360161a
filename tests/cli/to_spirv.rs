//! What `attrium spirv` writes and refuses. The oracle tests validate and run the result.
//!
//! A case in `tests/cases/spirv` has lines `; flag: FLAG`, `; has: TEXT` and `; lacks: TEXT`. The texts are looked
//! for in a listing where an id is spelled by its name, and a type or a constant by its definition.

use std::collections::HashMap;
use std::fs;

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_bytes};
use rspirv::dr::{Instruction, Loader, ModuleHeader};

use crate::support::{Sandbox, assert_has};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/spirv");
const TARGET: &str = "target triple = \"spir64\"\n";

/// rspirv's loader, and the declarations of extensions that it has no place for.
#[derive(Default)]
struct Tolerant(Loader, Vec<Instruction>);

impl Consumer for Tolerant {
    fn initialize(&mut self) -> ParseAction {
        self.0.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.0.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.0.consume_header(header)
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        if let ParseAction::Error(_) = self.0.consume_instruction(inst.clone()) {
            self.1.push(inst);
        }
        ParseAction::Continue
    }
}

fn listing(spirv: &[u8]) -> String {
    let mut loaded = Tolerant::default();
    parse_bytes(spirv, &mut loaded).unwrap();
    let mut module = loaded.0.module();
    module.types_global_values.extend(loaded.1);
    let named = module
        .debug_names
        .iter()
        .map(|name| (name.operands[0].to_string(), format!("%{}", name.operands[1].unwrap_literal_string())));
    let mut spellings: HashMap<String, String> = named.collect();
    let spell = |text: &str, spellings: &HashMap<String, String>| {
        let words = text.split_whitespace().map(|word| spellings.get(word).map_or(word, String::as_str));
        words.collect::<Vec<_>>().join(" ")
    };
    for inst in &module.types_global_values {
        if let Some((id, definition)) = inst.disassemble().split_once(" = ") {
            let definition =
                spell(definition.trim_start_matches("OpType").trim_start_matches("Op"), &spellings);
            spellings.entry(id.into()).or_insert(format!("({definition})"));
        }
    }
    module.disassemble().lines().map(|line| spell(line, &spellings) + "\n").collect()
}

fn translate(text: &str, flags: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("a.ll", text)]);
    sandbox.attrium(format!("spirv a.ll {flags}").trim()).exits(0, &[]);
    sandbox.read("a.spv")
}

#[test]
fn the_cases_give_what_they_say_on_any_number_of_threads() {
    for entry in fs::read_dir(CASES).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let lines = |prefix| text.lines().filter_map(move |line| line.strip_prefix(prefix));
        let flags = lines("; flag: ").collect::<Vec<_>>().join(" ");
        let spirv = translate(&text, &format!("-j1 {flags}"));
        assert!(spirv == translate(&text, &format!("-j4 {flags}")), "{path:?} depends on the threads");
        let listing = listing(&spirv);
        assert!(lines("; has: ").count() > 0, "{path:?} expects nothing");
        lines("; has: ")
            .for_each(|wanted| assert!(listing.contains(wanted), "{path:?} lacks {wanted}:\n{listing}"));
        lines("; lacks: ")
            .for_each(|banned| assert!(!listing.contains(banned), "{path:?} has {banned}:\n{listing}"));
    }
}

#[test]
fn only_none_leaves_the_facts_out() {
    let listing =
        listing(&translate(&fs::read_to_string(format!("{CASES}/facts.ll")).unwrap(), "--only none"));
    assert_has(&listing, &["OpPtrCastToGeneric", "%p Aligned 1"]);
    for fact in ["NoCapture", "NoWrite", "%p FuncParamAttr", "%p Alignment", "Pure"] {
        assert!(!listing.contains(fact), "{fact}:\n{listing}");
    }
}

#[test]
fn the_version_is_the_oldest_that_serves() {
    let text = format!("{TARGET}define i32 @f(i32 %x) {{\n %y = add nsw i32 %x, 1\n ret i32 %y\n}}");
    let version = |text: &str, flags| {
        let spirv = translate(text, flags);
        (spirv[5], listing(&spirv).contains("NoSignedWrap"))
    };
    assert_eq!(version(&text.replace("nsw", ""), ""), (0, false));
    assert_eq!(version(&text, ""), (4, true));
    assert_eq!(version(&text, "--spirv-max-version=1.3"), (0, false));
    assert_eq!(version(&text.replace("spir64", "spirv64v1.2"), ""), (0, false));
    assert_eq!(version(&text, "--spirv-ext=+all"), (0, true));
    assert_eq!(version(&text, "--spirv-ext=+all,-SPV_KHR_no_integer_wrap_decoration"), (4, true));
}

#[test]
fn a_refusal_names_the_construct_and_its_place() {
    let declarations = "declare i32 @_Z15sub_group_electv()\ndeclare i32 @_Z12__spirv_IAddif(i32, float)
        declare i64 @__spirv_ReadClockKHR(i32)
        declare void @_Z12__spirv_Killv()\ndeclare void @varargs(...)\ndeclare i32 @_Z15get_image_widthi(i32)\n";
    for (instruction, pieces) in [
        ("call void %p()", &["an indirect call", "--spirv-ext=+SPV_INTEL_function_pointers"][..]),
        ("%a = alloca i32, i32 %n", &["SPV_INTEL_variable_length_array"]),
        (
            "%a = call i64 @llvm.readcyclecounter()",
            &["`llvm.readcyclecounter`", "--spirv-allow-unknown-intrinsics"],
        ),
        ("%a = call i32 @_Z15sub_group_electv()", &["OpGroupNonUniformElect needs SPIR-V 1.3"]),
        ("%a = call i32 @_Z12__spirv_IAddif(i32 1, float 1.000000e+00)", &["OpIAdd", "float is used as i32"]),
        ("%a = call i32 @_Z15get_image_widthi(i32 1)", &["i32 is used as an image"]),
        ("call void @_Z12__spirv_Killv()", &["OpKill"]),
        ("call void (...) @varargs()", &["variadic"]),
        ("call void asm \"\", \"\"()", &["inline assembly", "SPV_INTEL_inline_assembly"]),
        ("%a = call i64 @__spirv_ReadClockKHR(i32 3)", &["SPV_KHR_shader_clock"]),
        (
            "%a = alloca target(\"spirv.CooperativeMatrixKHR\", float, 3, 8, 8, 2)",
            &["SPV_KHR_cooperative_matrix"],
        ),
        (
            "%a = addrspacecast ptr %p to ptr addrspace(1)",
            &["Function cannot be cast to one into CrossWorkgroup"],
        ),
        ("store i8 0, ptr addrspace(2) null", &["read-only"]),
        ("%a = load i8, ptr addrspace(77) null", &["address space 77"]),
        ("%a = load fp128, ptr %p", &["`fp128`"]),
        ("%a = load bfloat, ptr %p", &["SPV_KHR_bfloat16"]),
    ] {
        let text =
            format!("{TARGET}{declarations}define void @f(ptr %p, i32 %n) {{\n{instruction}\nret void\n}}");
        let sandbox = Sandbox::with(&[("a.ll", &text)]);
        let run = sandbox.attrium("spirv a.ll --spirv-max-version=1.2");
        run.exits(1, pieces).exits(1, &["a.ll: error: in @f: ", instruction]);
        assert!(!sandbox.path("a.spv").exists());
    }
}

#[test]
fn a_module_that_spirv_cannot_hold_is_refused() {
    let deep = format!("@a = addrspace(1) global {}i8{} undef", "{".repeat(256), "}".repeat(256));
    for (text, piece) in [
        (&deep[..], "in @a: structs may nest at most 255 deep"),
        ("target triple = \"x86_64-linux\"", "is not SPIR"),
        (
            "@a = addrspace(1) global [1 x ptr addrspace(1)] [ptr addrspace(1) @a]",
            "in @a: an initializer cannot",
        ),
        (
            "define weak void @hook() { ret void }\ndefine void @f() { call void @hook() ret void }",
            "in @f: SPIR-V has no weak symbols",
        ),
        (
            "@count = common addrspace(1) global i8 0\ndefine spir_kernel void @k() { store i8 1, ptr addrspace(1) @count ret void }",
            "in @k: SPIR-V has no weak symbols, so no other module could replace `@count`",
        ),
        (
            "define spir_kernel void @k(float %x) { %y = fdiv float %x, 3.0 ret void }\n!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @k, i32 4463, i32 32}",
            "must round to nearest",
        ),
        ("@v = thread_local addrspace(1) global i8 0", "in @v: SPIR-V has no `thread_local`"),
        (
            "declare void @keep(ptr)\ndefine void @f() {\nbr label %again\nagain:\n%slot = alloca i8\ncall void @keep(ptr %slot)\nbr label %again\n}",
            "an `alloca` in a loop",
        ),
        (
            "target triple = \"spirv64v1.2\"\ndefine spir_kernel void @k() { ret void }\n!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @k, i32 4463, i32 32}",
            "RoundingModeRTZ needs SPIR-V 1.4",
        ),
        ("define spir_kernel void @0() { ret void }", "a kernel needs a name"),
        (
            "@v = addrspace(1) global i8 0\n@a = alias i8, ptr addrspace(1) @v",
            "in @a: only an alias of a function",
        ),
        (
            "@v = global i8 0\ndefine ptr @f() { ret ptr @v }",
            "CrossWorkgroup is used as a pointer into Function",
        ),
    ] {
        Sandbox::with(&[("a.ll", text)]).attrium("spirv a.ll").exits(1, &[piece]);
    }
}

#[test]
fn it_takes_the_flags_of_llvm_spirv() {
    let text =
        format!("{TARGET}define i64 @f() {{\n %t = call i64 @llvm.readcyclecounter()\n ret i64 %t\n}}");
    let sandbox = Sandbox::with(&[("a.ll", &text)]);
    sandbox.attrium("spirv --spirv-allow-unknown-intrinsics=llvm.genx. a.ll").exits(1, &["no translation"]);
    sandbox.attrium("spirv --spirv-allow-unknown-intrinsics=llvm.genx.,llvm.read a.ll").exits(0, &[]);
    sandbox.attrium("spirv --spirv-allow-unknown-intrinsics a.ll --spirv-ext -all -o b.spv").exits(0, &[]);
    assert_has(&listing(&sandbox.read("b.spv")), &["\"llvm.readcyclecounter\" Import"]);
    sandbox.attrium("spirv -r b.spv --spirv-target-env=SPV-IR -o -").prints(&["i64 @f()"]);
    sandbox.attrium("spirv -r b.spv").exits(0, &[]);
    assert!(sandbox.read("b.bc").starts_with(b"BC"));
    sandbox.attrium("spirv b.spv").exits(2, &["would replace the input"]);
    sandbox.attrium("spirv a.ll --spirv-ext=SPV_KHR_bfloat16").exits(2, &["expected + or -"]);
    sandbox.write("c.ll", "define void @f(ptr %p) {\n call void %p(ptr byval(i8) %p)\n ret void\n}");
    sandbox.attrium("spirv c.ll --spirv-ext=+all").exits(1, &["cannot pass an argument `byval`"]);
    sandbox.attrium("spirv a.ll --spirv-max-version=2.0").exits(2, &["1.0 to 1.6"]);
    sandbox.attrium("spirv a.ll -spirv-ext=+SPV_KHR_bflaot16").exits(2, &["the nearest is SPV_KHR_bfloat16"]);
    sandbox.attrium("spirv -spirv-allow-unknown-intrinsics -spirv-ext=-all,+SPV_INTEL_joint_matrix -spirv-text -spirv-lower-const-expr --spirv-allow-extra-diexpressions --spirv-mem2reg=false a.ll").exits(0, &[]);
    sandbox.attrium("spirv --r -spirv-text a.spt --o=-").prints(&["i64 @f()"]);
    sandbox.write("cut.spt", "119734787 65536 0 1 0\n2 Capability Kernel\n2 Capability Colonel");
    sandbox
        .attrium("spirv -to-binary cut.spt")
        .exits(1, &["cut.spt: error: line 3: `Colonel` is not an operand"]);
    assert!(!sandbox.path("cut.spv").exists());
}

#[test]
fn flags_choose_how_floats_are_fused() {
    let text = format!(
        "{TARGET}define spir_kernel void @k(float %x) {{\n %y = call float @llvm.fmuladd(float %x, float %x, float %x)\n ret void\n}}"
    );
    let has = |text: &str, flags| {
        let listing = listing(&translate(text, flags));
        [" mad ", "OpFMul", "ContractionOff"].map(|piece| listing.contains(piece))
    };
    assert_eq!(has(&text, ""), [true, false, false]);
    assert_eq!(
        has(&text, "--spirv-replace-fmuladd-with-ocl-mad=false --spirv-fp-contract=off"),
        [false, true, true]
    );
    let apart = text.replace("ret void", "%z = fmul float %y, %y\n ret void");
    assert_eq!((has(&apart, "")[2], has(&apart, "--spirv-fp-contract=fast")[2]), (true, false));
}

#[test]
fn auxiliary_data_comes_back_on_request() {
    let text = format!(
        "{TARGET}define i32 @f() cold \"key\"=\"value\" !note !{{!\"text\", i32 5}} {{\n %c = call i32 @_Z20__spirv_SpecConstantii(i32 7, i32 1)\n ret i32 %c\n}}\ndeclare i32 @_Z20__spirv_SpecConstantii(i32, i32)"
    );
    let sandbox = Sandbox::with(&[("a.ll", &text)]);
    sandbox.attrium("spirv --spirv-preserve-auxdata a.ll").exits(0, &[]);
    sandbox.attrium("spirv -r --spirv-preserve-auxdata a.spv -o -").prints(&[
        "cold",
        "\"key\"=\"value\"",
        "!note",
        "!{!\"text\", i32 5}",
    ]);
    sandbox
        .attrium("spirv -spec-const-info a.spv")
        .prints(&["module = 1", "id = 7, size in bytes = 4, type = i32"]);
}

#[test]
fn a_built_in_of_an_extension_that_is_not_allowed_is_imported() {
    let text = format!(
        "{TARGET}define i64 @f() {{\n %t = call i64 @_Z17clock_read_devicev()\n ret i64 %t\n}}\ndeclare i64 @_Z17clock_read_devicev()"
    );
    assert_has(&listing(&translate(&text, "")), &["\"_Z17clock_read_devicev\" Import"]);
}

#[test]
fn an_array_too_long_for_one_instruction_keeps_its_bytes() {
    let bytes = "abcdefg".repeat(10_000);
    let text = format!("{TARGET}@a = addrspace(2) constant [70000 x i8] c\"{bytes}\"");
    let sandbox = Sandbox::with(&[("a.ll", &text)]);
    sandbox.attrium("spirv a.ll").exits(0, &[]);
    sandbox
        .attrium("spirv -r a.spv -o -")
        .prints(&[&format!("c\"{}\"", &bytes[..65_532]), &format!("c\"{}\"", &bytes[65_532..])]);
}

#[test]
fn a_weak_definition_is_used_only_if_nothing_is_to_replace_it() {
    let text =
        "define weak void @hook() { ret void }\ndefine spir_kernel void @k() { call void @hook() ret void }";
    Sandbox::with(&[("a.ll", text)]).attrium("spirv a.ll").exits(1, &["`@hook`", "--spirv-bind-weak"]);
    assert_has(&listing(&translate(text, "--spirv-bind-weak")), &["\"hook\" Export"]);
    assert_has(&listing(&translate(text, "--closed-world")), &["not Export"]);
}

#[test]
fn a_division_or_a_root_is_left_to_the_driver_only_if_it_may_err() {
    let is_corrected = |operation: &str, flags: &str| {
        let text = format!(
            "{TARGET}declare float @_Z4sqrtf(float)
            define void @f(half %h, float %f, double %d) {{ %result = {operation} ret void }}"
        );
        listing(&translate(&text, flags)).contains("clz")
    };
    for exact in [
        "fdiv float %f, 3.0",
        "fdiv half %h, 3.0",
        "fdiv nnan float %f, 3.0, !fpmath !{float 1.0}",
        "call float @_Z4sqrtf(float %f)",
        "call arcp float @llvm.sqrt(float %f), !fpmath !{float 2.5}",
        "call float @llvm.experimental.constrained.fdiv(float %f, float 3.0, metadata !\"round.dynamic\", metadata !\"fpexcept.ignore\")",
    ] {
        assert!(is_corrected(exact, "") && !is_corrected(exact, "--spirv-native-divide-sqrt"), "{exact}");
    }
    for rough in [
        "fdiv double %d, 3.0",
        "fdiv arcp float %f, 3.0",
        "fdiv float %f, 3.0, !fpmath !{float 2.5}",
        "fdiv half %h, 3.0, !fpmath !{float 1.0}",
        "call float @_Z4sqrtf(float %f), !fpmath !{float 3.0}",
        "call afn float @llvm.sqrt(float %f)",
    ] {
        assert!(!is_corrected(rough, ""), "{rough}");
    }
    assert!(!is_corrected("fdiv float %f, 3.0, !fpmath !{float 1.0}", "--spirv-ext=+SPV_INTEL_fp_max_error"));
    let remainder = "define double @f(double %x) { %y = frem double %x, 3.0 ret double %y }";
    assert_has(&listing(&translate(remainder, "")), &["fmod", "not OpFRem"]);
}

#[test]
fn a_vendors_decoration_stands_only_where_its_extension_allows() {
    let text = "@set = addrspace(1) global i8 7, !spirv.Decorations !{!0}
        @imported = external addrspace(1) global i8, !spirv.Decorations !{!0}
        @table = addrspace(2) constant i8 7, !spirv.Decorations !{!1, !2, !3}
        define void @f(ptr addrspace(3) %shared) !spirv.Decorations !{!0, !1} {
          %next = getelementptr i8, ptr addrspace(3) %shared, i32 1, !spirv.Decorations !{!1}
          store i8 0, ptr addrspace(3) %shared, !spirv.DecorationCacheControlINTEL !{!{i32 6443, i32 0, i32 1, i32 1}}
          ret void
        }
        !0 = !{i32 6190, i32 1}
        !1 = !{i32 6442, i32 0, i32 1}
        !2 = !{i32 6442, i32 1, i32 0}
        !3 = !{i32 6443, i32 0, i32 1}";
    let found = listing(&translate(text, "--spirv-ext=+all"));
    assert_has(
        &found,
        &["%set InitMode", "%table CacheControlLoadINTEL 0", "%table CacheControlLoadINTEL 1"],
    );
    assert_has(
        &found,
        &["SPV_INTEL_global_variable_fpga_decorations", "not SPV_ALTERA", "not CacheControlStore"],
    );
    assert_eq!(["InitMode", "CacheControlLoad"].map(|name| found.matches(name).count()), [1, 2]);
}
