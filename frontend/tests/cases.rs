//! The cases of the verifier and of the upgrade. The oracle tests hold the same files to LLVM.

use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::intrinsics::{Constraint, Mismatch, Position};
use attrium_frontend::text;
use attrium_frontend::upgrade::upgrade;
use attrium_frontend::verify::verify;
use attrium_ir::{EntityRef, InstId, Module, TypeId};

fn files(directory: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(directory));
    let paths = entries.unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|end| end == "ll")).collect();
    assert!(!files.is_empty());
    files
}

fn load(source: &str) -> Module {
    let mut module = text::parse("case", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    upgrade(&mut module);
    module
}

/// A line `; ---` parts the cases of a file. A case with no line `; says: WORDS` is valid.
#[test]
fn each_case_says_what_is_wrong_with_it() {
    for file in [files("verify"), files("intrinsics")].concat() {
        for case in fs::read_to_string(file).unwrap().split("; ---") {
            let violations = verify(&load(case));
            let lines =
                violations.iter().map(|each| format!("{each}\n{}\n", each.hint.as_deref().unwrap_or("")));
            let said: String = lines.collect();
            let expected: Vec<&str> = case.lines().filter_map(|line| line.strip_prefix("; says: ")).collect();
            assert_eq!(violations.is_empty(), expected.is_empty(), "{case}\n{said}");
            assert!(expected.iter().all(|words| said.contains(words)), "{case}\n{said}");
        }
    }
}

#[test]
fn old_ir_upgrades_once_to_valid_ir_as_llvm_prints_it() {
    for file in files("upgrade") {
        let expected = text::parse("expected", &fs::read(file.with_extension("expected")).unwrap()).unwrap();
        let mut module = load(&fs::read_to_string(&file).unwrap());
        for _ in 0..2 {
            let [found, expected] = [&module, &expected].map(text::to_string);
            found.lines().zip(expected.lines()).for_each(|(a, b)| assert_eq!(a, b, "{file:?}"));
            assert_eq!(found.len(), expected.len(), "{file:?}");
            assert_eq!(verify(&module), []);
            upgrade(&mut module);
        }
    }
}

#[test]
fn a_mismatch_is_structured_and_reported_once_at_the_declaration() {
    let call = "call i32 @llvm.smax.i32(i32 0, i64 0)";
    let module =
        load(&format!("declare i32 @llvm.smax.i32(i32, i64) define void @f() {{ {call} {call} ret void }}"));
    let [violation] = &verify(&module)[..] else { panic!("expected one violation") };
    assert_eq!((violation.global, violation.inst), (module.find_global("llvm.smax.i32"), None));
    assert_eq!(
        violation.message,
        "llvm.smax.i32: argument 1: expected i32 (the type of the return value), got i64"
    );
    let mismatch = Mismatch::Type {
        position: Position::Argument(1),
        constraint: Constraint::SameAs(Position::Return),
        expected: Some(TypeId::I32),
        found: TypeId::I64,
    };
    assert_eq!(violation.mismatch, Some(mismatch));
}

#[test]
fn every_fault_is_reported_in_the_order_of_the_input_on_any_number_of_threads() {
    let function = |n| {
        format!("define void @f{n}() {{ %a = add i8 %a, 1 %b = add i8 1, 1 %c = add i8 %c, 1 ret void }}\n")
    };
    let module = load(&(0..200).map(function).collect::<String>());
    let faults = |id| [0, 2].map(|inst| (Some(id), Some(InstId::new(inst))));
    let expected: Vec<_> = module.globals.keys().flat_map(faults).collect();
    for threads in [1, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found: Vec<_> =
            pool.install(|| verify(&module)).iter().map(|each| (each.global, each.inst)).collect();
        assert_eq!(found, expected);
    }
}

/// The parser refuses these itself, but bitcode or a rewrite may hold them.
#[test]
fn an_operand_of_the_wrong_type_is_named() {
    for (instruction, position, expected) in [
        ("add i8 1, 1", 0, "add: operand 0: expected an integer type or a vector of integers, got double"),
        ("add i8 1, 1", 1, "add: operand 1: expected i8, got double"),
        ("trunc i16 1 to i8", 0, "trunc: cannot cast double to i8: it casts an integer to a narrower one"),
        ("select i1 0, i8 1, i8 1", 0, "select: condition: expected i1, got double"),
        ("store i8 1, ptr null", 1, "store: pointer: expected a pointer, got double"),
        ("extractvalue { i8 } poison, 0", 0, "extractvalue: double has no field 0"),
        ("call void @f(i8 1)", 1, "call: argument 0: expected i8, got double"),
    ] {
        let mut module = load(&format!("define void @f(double %x) {{ {instruction} ret void }}"));
        let id = module.find_global("f").unwrap();
        let body = module.globals[id].function_mut().unwrap().body.as_mut().unwrap();
        body.operands_mut(InstId::new(0))[position] = attrium_ir::Value::arg(0);
        assert_eq!(verify(&module).iter().map(|each| &each.message).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn intels_intrinsics_are_checked_though_llvm_does_not_know_them() {
    let name = "llvm.genx.GenISA.LSC2DBlockSetAddrPayloadField.p0.i32";
    let check = |flag: &str| {
        let call = format!("call void @{name}(ptr null, i32 5, i32 0, {flag} 0)");
        verify(&load(&format!(
            "declare void @{name}(ptr, i32, i32, {flag}) define void @f() {{ {call} ret void }}"
        )))
    };
    assert_eq!(check("i1"), []);
    assert_eq!(check("i8")[0].message, format!("{name}: argument 3: expected i1, got i8"));
}

#[test]
fn what_llvm_23_allows_is_valid_only_in_its_modules() {
    for instructions in [
        "call { float, float } @f(), !fpmath !{float 1.0}",
        "call <2 x i8> @llvm.vector.splice.left(<2 x i8> poison, <2 x i8> poison, i32 9)",
        "call void @llvm.assume(i1 true) [\"dereferenceable_or_null\"(ptr null, i32 %n)]",
    ] {
        let is_valid = [22, 23].map(|release| {
            let ident = format!("!llvm.ident = !{{!0}} !0 = !{{!\"clang version {release}.1.0\"}}");
            verify(&load(&format!("define void @f(i32 %n) {{ {instructions} ret void }} {ident}"))).is_empty()
        });
        assert_eq!(is_valid, [false, true], "{instructions}");
    }
    let slot =
        "%a = call elementtype(i8) ptr @llvm.structured.alloca.p0() call void @llvm.lifetime.end.p0(ptr %a)";
    let declaration = "declare ptr @llvm.structured.alloca.p0()";
    assert_eq!(verify(&load(&format!("{declaration} define void @f() {{ {slot} ret void }}"))), []);
}

#[test]
fn a_long_chain_of_aliases_is_valid() {
    let alias = |n: usize| format!("@a{} = alias i8, ptr @a{n}\n", n + 1);
    assert_eq!(verify(&load(&((0..50_000).map(alias).collect::<String>() + "@a0 = global i8 0"))), []);
}
