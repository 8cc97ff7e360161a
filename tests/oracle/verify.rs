//! The verifier, the intrinsic matcher and the upgrade give the verdicts that LLVM gives.

mod instances;
mod mutants;
mod mutate;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use attrium_frontend::intrinsics::{Constraint, Intrinsic, Mismatch, Position};
use attrium_frontend::text::{self, spell_type};
use attrium_frontend::verify::{Violation, verify};
use attrium_frontend::{bitcode, upgrade};
use attrium_ir::{
    AttrKind, Attribute, EntityRef, FunctionType, InstId, Module, Pools, StructBody, Type, TypeId, Value,
};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::instances::{instance, some_types};
use crate::support::{
    SMALL_PROGRAMS, assert_same_text, corpus, filter, llvm_text, llvm_text_of, pipe, repository, shared,
};

fn load(source: &[u8]) -> Module {
    let mut module = text::parse("case", source).unwrap_or_else(|error| panic!("{error}"));
    upgrade::upgrade(&mut module);
    module
}

/// What `llvm-as` says against a module, empty if it is valid; `None` if `llvm-as` crashes on it.
fn complaint(source: &str) -> Option<String> {
    let output = pipe(Command::new("llvm-as-22").arg("--disable-output"), source.as_bytes());
    match output.status.code()? {
        0 => Some(String::new()),
        _ => Some(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

/// `PROPTEST_CASES` scales the number of cases.
fn seeded(times: u32) -> TestRunner {
    let default = Config::default();
    let cases = times * default.cases;
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..default })
}

fn case_files(directory: &str) -> impl Iterator<Item = std::path::PathBuf> {
    let entries = fs::read_dir(repository("frontend/tests/cases").join(directory)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "ll"))
}

#[test]
fn llvm_rejects_just_the_cases_that_say_something() {
    for file in case_files("verify").chain(case_files("intrinsics")) {
        for case in fs::read_to_string(file).unwrap().split("; ---") {
            assert_eq!(complaint(case).unwrap().is_empty(), !case.contains("; says: "), "{case}");
        }
    }
}

#[test]
fn llvm_upgrades_the_cases_as_they_expect() {
    for file in case_files("upgrade") {
        assert_same_text(
            &llvm_text(file.with_extension("expected")),
            &llvm_text(&file),
            &file.to_string_lossy(),
        );
    }
}

fn assert_valid(file: &std::path::Path) {
    assert_eq!(verify(&load(&fs::read(file).unwrap())), [], "{file:?}");
}

#[test]
fn real_programs_are_valid() {
    SMALL_PROGRAMS.iter().for_each(|name| assert_valid(&corpus(&format!("{name}.ll"))));
}

#[test]
#[ignore = "needs ../shared"]
fn khronos_inputs_are_valid() {
    let list = shared("outside/khronos/parse.txt");
    fs::read_to_string(&list).unwrap().lines().for_each(|name| assert_valid(&list.with_file_name(name)));
}

#[test]
fn the_data_layout_of_bitcode_is_upgraded_as_llvm_does() {
    for (triple, layout) in [
        ("x86_64-linux-gnu", "e-m:e-i64:64-f80:128-n8:16:32:64-S128"),
        ("x86_64-linux-gnu", ""),
        ("i686-pc-windows-msvc", "e-m:x-p:32:32-i64:64-f80:32-n8:16:32-a:0:32-S32"),
        ("i586-intel-elfiamcu", "e-m:e-p:32:32-i64:32-f64:32-f128:32-n8:16:32-a:0:32-S32"),
        ("aarch64-linux-gnu", "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
        ("arm64-apple-macosx", "e-m:o-i64:64-i128:128-n32:64-S128"),
        ("riscv64-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n64-S128"),
        ("powerpc64le-linux-gnu", "e-m:e-i64:64-n32:64"),
        ("s390x-linux-gnu", "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-a:8:16-n32:64"),
        ("wasm32", "e-m:e-p:32:32-i64:64-n32:64-S128"),
        ("spir64", "e-i64:64-v16:16"),
        ("spirv-vulkan", "e-i64:64"),
        ("r600", "e-p:32:32"),
        ("amdgcn-amd-amdhsa", "e-p:64:64-p1:64:64-i64:64-n32:64-S32-A5-G1-ni:7"),
        ("nvptx64", "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"),
    ] {
        let source = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"");
        let bytes = filter(&mut Command::new("llvm-as-22"), source.as_bytes());
        let expected = filter(&mut Command::new("llvm-dis-22"), &bytes);
        let found = bitcode::read("layout", &bytes).unwrap();
        assert_eq!(found[0].layout.text(), load(&expected).layout.text(), "{triple}");
    }
}

/// A module that declares `name` with the type `ty`, and calls it.
fn caller(
    pools: &Pools,
    intrinsic: Intrinsic,
    name: &str,
    valid: &FunctionType,
    ty: &FunctionType,
) -> String {
    let attributes = pools.attr_list(intrinsic.attributes(pools, valid));
    let argument = |(position, &param)| {
        let value = match pools.attr_set(attributes.param(position)).get(AttrKind::Range) {
            _ if param == TypeId::METADATA => "!{}".into(),
            _ if param == TypeId::TOKEN => "none".into(),
            _ if pools.ty(param) == &Type::X86Amx => "poison".into(),
            Some(&Attribute::Range(lower, _)) if pools.int_bits(param).is_some() => {
                pools.as_signed(lower).unwrap().to_string()
            }
            _ => String::from("zeroinitializer"),
        };
        format!("{} {value}", spell_type(pools, param))
    };
    let arguments: Vec<String> = ty.params.iter().enumerate().map(argument).collect();
    let mut params: Vec<String> = ty.params.iter().map(|&param| spell_type(pools, param)).collect();
    params.extend(ty.variadic.then(|| "...".into()));
    let (ret, params, arguments) = (spell_type(pools, ty.ret), params.join(", "), arguments.join(", "));
    format!(
        "declare {ret} @{name}({params})\ndefine void @f() {{\n  call {ret} ({params}) @{name}({arguments})\n  ret void\n}}"
    )
}

#[test]
fn every_intrinsic_gets_the_name_and_the_attributes_that_llvm_gives_it() {
    use proptest::strategy::ValueTree;
    let pools = &Pools::default();
    let choices = proptest::collection::vec(proptest::sample::select(some_types(pools)), 20_000);
    let choices = choices.new_tree(&mut seeded(1)).unwrap().current();
    let declare = |intrinsic: Intrinsic| {
        let (ty, name) = instance(pools, intrinsic, &choices)?;
        let name = if intrinsic.is_overloaded() { format!("{name}.old") } else { name };
        Some(format!("{}\n", caller(pools, intrinsic, &name, &ty, &ty).lines().next()?))
    };
    // LLVM replaces the first at once, and checks a declaration of the second even if nothing calls it.
    let is_plain =
        |name: &str| !name.starts_with("x86.avx512.broadcastm") && !name.starts_with("experimental.gc.get");
    let source: String = Intrinsic::all()
        .filter(|intrinsic| intrinsic.is_llvm() && is_plain(intrinsic.name()))
        .filter_map(declare)
        .collect();
    assert!(source.lines().count() > 16_000);
    let expected = text::parse("llvm", llvm_text_of(source.as_bytes()).as_bytes()).unwrap();
    let found = load(format!("source_filename = \"<stdin>\"\n{source}").as_bytes());
    assert_same_text(&text::to_string(&found), &text::to_string(&expected), "the declarations");
}

fn with_type_at(pools: &Pools, ty: &FunctionType, position: Position, new: TypeId) -> FunctionType {
    let mut ty = ty.clone();
    match position {
        Position::Return => ty.ret = new,
        Position::Argument(index) => ty.params[index] = new,
        Position::ReturnField(index) => {
            let mut fields = pools.struct_body(ty.ret).unwrap().fields.clone();
            fields[index] = new;
            ty.ret = pools.intern_type(Type::Struct(StructBody { fields, packed: false }));
        }
    }
    ty
}

#[test]
fn a_declaration_with_one_type_changed_gets_llvms_verdict_and_the_right_position() {
    let pools = &Pools::default();
    let types = some_types(pools);
    // Most intrinsics share a few plain signatures, so half of the draws go by the kinds of constraint.
    let all: Vec<Intrinsic> = Intrinsic::all().filter(|intrinsic| intrinsic.is_llvm()).collect();
    let mut by_kind = BTreeMap::<String, Vec<Intrinsic>>::new();
    for &intrinsic in &all {
        for (_, constraint) in intrinsic.signatures(pools).next().unwrap().constraints() {
            let kind = format!("{constraint:?}").split('(').next().unwrap().to_owned();
            by_kind.entry(kind).or_default().push(intrinsic);
        }
    }
    let kinds: Vec<Vec<Intrinsic>> = by_kind.into_values().collect();
    let draws = (any::<(bool, [Index; 4])>(), proptest::collection::vec(any::<Index>(), 600)).no_shrink();
    let test = |((by_kind, [kind, which, place, new]), choices): ((bool, [Index; 4]), Vec<Index>)| {
        let among = if by_kind { &kinds[kind.index(kinds.len())] } else { &all };
        let intrinsic = *which.get(among);
        let signature = intrinsic.signatures(pools).next().unwrap();
        let choices: Vec<TypeId> = choices.iter().map(|choice| *choice.get(&types)).collect();
        let Some((valid, name)) = instance(pools, intrinsic, &choices) else {
            return Err(TestCaseError::reject("no choice of types fits"));
        };
        let constraints: Vec<(Position, &Constraint)> = signature.constraints().collect();
        let changed = place.get(&constraints).0;
        let ty = with_type_at(pools, &valid, changed, *new.get(&types));
        let source = caller(pools, intrinsic, &name, &valid, &ty);
        let Some(complaint) = complaint(&source) else { return Err(TestCaseError::reject("LLVM crashes")) };

        let violations = verify(&load(source.as_bytes()));
        let mismatch = violations.iter().find_map(|violation| violation.mismatch.as_ref());
        let context = format!("{source}\n{complaint}{violations:?}");
        if complaint.is_empty() && mismatch.is_some() {
            // LLVM takes a few dozen targets' intrinsics for old forms by one type, and rewrites them unchecked.
            let rewritten =
                filter(Command::new("opt-22").args(["-S", "--disable-verify"]), source.as_bytes());
            prop_assume!(text::parse("llvm", &rewritten).is_ok_and(|module| !verify(&module).is_empty()));
        }
        let unchanged = || self::complaint(&caller(pools, intrinsic, &name, &valid, &valid));
        // Some intrinsics need more than this caller gives them, whatever their types.
        if violations.is_empty() != complaint.is_empty() && unchanged().as_deref() == Some("") {
            return Err(TestCaseError::fail(context));
        }
        prop_assert!(violations.is_empty() || !complaint.is_empty(), "{context}");
        prop_assert_eq!(mismatch.is_some(), complaint.contains("Intrinsic has incorrect"), "{}", context);
        // A type that others derive from may itself be a valid choice: then one of those is wrong.
        prop_assert!(
            mismatch.is_none_or(|mismatch| matches!(mismatch, Mismatch::Type { position, constraint, .. }
                if *position == changed || derives_from(constraint, changed))),
            "{changed}: {context}"
        );
        Ok(())
    };
    seeded(3).run(&draws, test).unwrap_or_else(|error| panic!("{}", reason(error)));
}

fn derives_from(constraint: &Constraint, source: Position) -> bool {
    constraint.source() == Some(source)
        || matches!(constraint, Constraint::LanesOf(_, element) if derives_from(element, source))
}

/// The failure without the long draw that led to it.
fn reason<T>(error: proptest::test_runner::TestError<T>) -> String {
    use proptest::test_runner::TestError::{Abort, Fail};
    let (Abort(reason) | Fail(reason, _)) = error;
    reason.to_string()
}

#[test]
fn a_function_with_one_operand_changed_gets_llvms_verdict() {
    let extract = |program: &str, pattern: &str| {
        let mut command = Command::new("llvm-extract-22");
        command.arg("--rfunc").arg(pattern).arg(corpus(&format!("{program}.bc")));
        let bytes = filter(&mut command, b"");
        llvm_text_of(&filter(Command::new("opt-22").arg("--strip-debug"), &bytes))
    };
    let sources = [extract("lua", "^luaH_"), extract("cxx", "^main$")];
    let test = |[source, function, inst, place, other]: [Index; 5]| {
        let mut module = load(source.get(&sources).as_bytes());
        let id = *function.get(&module.definitions().map(|each| each.0).collect::<Vec<_>>());
        let body = module.globals[id].function_mut().unwrap().body.as_mut().unwrap();
        let inst = InstId::new(inst.index(body.inst_count()));
        prop_assume!(!body.operands(inst).is_empty());
        let position = place.index(body.operands(inst).len());
        // The text can put only a label for a label, and an index for an index.
        let class = |value: Value| {
            (value.as_block().is_some(), value.as_index().is_some(), value.as_metadata().is_some())
        };
        let old = body.operands(inst)[position];
        let others: Vec<Value> =
            body.all_operands().iter().copied().filter(|&new| class(new) == class(old)).collect();
        body.operands_mut(inst)[position] = *other.get(&others);
        let violations: Vec<Violation> = verify(&module);
        let text = text::to_string(&module);
        let Some(complaint) = complaint(&text) else { return Err(TestCaseError::reject("LLVM crashes")) };
        // The text leaves some types out, so it may be valid where the module is not.
        let accepts_text = text::parse("case", text.as_bytes()).is_ok_and(|read| verify(&read).is_empty());
        prop_assert_eq!(accepts_text, complaint.is_empty(), "{}{:?}", complaint, violations);
        prop_assert!(complaint.is_empty() || !violations.is_empty(), "{complaint}");
        Ok(())
    };
    seeded(1).run(&any::<[Index; 5]>().no_shrink(), test).unwrap_or_else(|error| panic!("{}", reason(error)));
}
