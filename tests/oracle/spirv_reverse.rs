//! SPIR-V that `spirv-as` assembled gives the expected IR, which LLVM accepts; damaged SPIR-V gives an error.
//!
//! A case in `spirv_reverse/` lists pieces of its IR in comments: `; WHEN: PIECE`, where WHEN is `all`, `CL`,
//! an environment or an option. A piece that starts with `not ` must be absent.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use attrium_frontend::text;
use attrium_translator::{Options, TargetEnv, from_spirv};
use fastrand::Rng;

use crate::support::{filter, llvm_text_of, oracle, repository};

const ENVIRONMENTS: [&str; 3] = ["CL1.2", "CL2.0", "SPV-IR"];

const PREAMBLE: &str = r#"OpCapability Kernel
OpMemoryModel Physical64 OpenCL
%void = OpTypeVoid
%int = OpTypeInt 32 0
%one = OpConstant %int 1
%signature = OpTypeFunction %void
"#;

fn assemble(source: &str) -> Vec<u8> {
    filter(oracle("spirv-as").args(["--target-env", "spv1.6", "-", "-o", "-"]), source.as_bytes())
}

/// Gives each id an `OpName`, so that the IR has the names of the source.
fn with_names(source: &str) -> String {
    let ids = source.lines().filter_map(|line| line.strip_prefix('%')?.split_once(" = Op"));
    let names: String = ids.map(|(id, _)| format!("OpName %{id} \"{id}\"\n")).collect();
    let types = ["\nOpDecorate", "\n%void"].iter().find_map(|first| source.find(first)).unwrap() + 1;
    [&source[..types], &names, &source[types..]].concat()
}

/// The source and the binary of each case.
fn cases() -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(repository("tests/oracle/spirv_reverse")).unwrap();
    let mut sources: Vec<String> =
        entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    sources.sort();
    sources.into_iter().map(|source| (source.clone(), assemble(&with_names(&source)))).collect()
}

fn options(environment: &str) -> Options {
    let mut options = Options::default();
    options.target_env = environment.parse::<TargetEnv>().unwrap();
    options
}

fn translate(binary: &[u8], options: &Options) -> Result<String, String> {
    let module = from_spirv("case.spv", binary, options).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(text::to_string(&module).as_ref()).into_owned())
}

fn words(binary: &[u8]) -> Vec<u32> {
    binary.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[test]
fn each_case_gives_its_ir_in_each_environment() {
    let mut wrong = String::new();
    for (source, binary) in cases() {
        filter(oracle("spirv-val").arg("-"), &binary);
        let expected: Vec<_> =
            source.lines().skip(1).filter_map(|line| line.strip_prefix("; ")?.split_once(": ")).collect();
        let mut compare = |ir: &str, piece: &str| {
            let absent = piece.strip_prefix("not ");
            if ir.contains(absent.unwrap_or(piece)) == absent.is_some() {
                writeln!(wrong, "`{piece}` in:\n{ir}").unwrap();
            }
        };
        for environment in ENVIRONMENTS {
            let ir = translate(&binary, &options(environment)).unwrap();
            llvm_text_of(ir.as_bytes());
            let applies = |when: &str| when == "all" || environment.starts_with(when);
            expected.iter().filter(|(when, _)| applies(when)).for_each(|(_, piece)| compare(&ir, piece));
        }
        for (option, piece) in expected.iter().filter(|(when, _)| when.starts_with("--")) {
            let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
            let ir = filter(command.args(["spirv", "-r", option, "-", "-o", "-"]), &binary);
            compare(&String::from_utf8_lossy(&ir), piece);
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn byte_order_and_threads_change_nothing() {
    let pools = [1, 4].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (_, binary) in cases() {
        let swapped: Vec<u8> = words(&binary).into_iter().flat_map(u32::to_be_bytes).collect();
        let run = |pool: &rayon::ThreadPool, binary: &[u8]| {
            pool.install(|| translate(binary, &Options::default())).unwrap()
        };
        assert_eq!(run(&pools[0], &binary), run(&pools[1], &swapped));
    }
}

#[test]
fn a_constant_may_come_after_its_user() {
    let source = "%pointer = OpTypePointer CrossWorkgroup %int
        %variable = OpVariable %pointer CrossWorkgroup %sum
        %sum = OpSpecConstantOp %int IAdd %one %two
        %two = OpConstant %int 2
        %sixteen = OpConstant %int 16
        OpDecorateId %variable AlignmentId %sixteen";
    let ir = translate(&assemble(&(PREAMBLE.to_owned() + source)), &Options::default()).unwrap();
    assert!(ir.contains("@0 = internal addrspace(1) global i32 3, align 16"), "{ir}");
}

#[test]
fn a_fault_is_named_and_located() {
    let function = |body: &str| {
        format!("%f = OpFunction %void None %signature\n%entry = OpLabel\n{body}\nOpFunctionEnd")
    };
    let repeated = |count, line: fn(usize, usize) -> String| {
        (0..count).map(|at| line(at, at + 1) + "\n").collect::<String>()
    };
    let faults = [
        (function("%x = OpFAdd %int %one %one\nOpReturn"), "word 30: fadd: operand 0: expected"),
        (function("%x = OpIAdd %int %one %nothing\nOpReturn"), "word 30: %8 is not defined\n  %7 = OpIAdd %2 %3 %8"),
        (function("%x = OpCopyObject %int %y\n%y = OpCopyObject %int %x\nOpReturn"), "word 30: select"),
        (function("%x = OpIAdd %int %one %one"), "word 35: the last block has no terminator"),
        (function("OpBranch %one"), "word 30: %3 is not a block"),
        (function("OpKill"), "word 30: this is not an instruction of kernels"),
        (function("%x = OpCompositeExtract %int %one 0\nOpReturn"), "i32 has no element 0"),
        ("%s = OpTypeStruct %s".into(), "word 23: %5 is not a type that is declared by now"),
        ("%p = OpTypePointer PushConstant %int".into(), "word 23: the storage class 9"),
        (
            "%t0 = OpTypeStruct\n".to_owned() + &repeated(300, |at, next| format!("%t{next} = OpTypeStruct %t{at}")),
            "types nest more than",
        ),
        (
            "%t0 = OpTypeStruct %int\n%c0 = OpConstantComposite %t0 %one\n".to_owned()
                + &repeated(60, |at, next| {
                    format!("%t{next} = OpTypeStruct %t{at} %t{at}\n%c{next} = OpConstantComposite %t{next} %c{at} %c{at}")
                }),
            "this constant has more than",
        ),
        (
            "%n = OpConstant %int 4000000000\n%a = OpTypeArray %int %n\n%c = OpConstantCompositeReplicateEXT %a %one".into(),
            "this implies far more than",
        ),
    ];
    for (source, expected) in faults {
        let error = translate(&assemble(&(PREAMBLE.to_owned() + &source)), &Options::default()).unwrap_err();
        assert!(error.starts_with("word ") && error.contains(expected), "`{expected}` in: {error}");
    }
}

/// Changes a word to one that is likely to be read further than the header or the length.
fn damage(words: &mut Vec<u32>, opcodes: &[u32], rng: &mut Rng) {
    let starts =
        std::iter::successors(Some(5), |&at: &usize| Some(at + (*words.get(at)? as usize >> 16).max(1)));
    let starts: Vec<usize> = starts.filter(|&at| at <= words.len()).collect();
    let [Some(one), Some(other)] =
        [(); 2].map(|()| rng.choice(starts.windows(2)).map(|pair| pair[0]..pair[1]))
    else {
        return;
    };
    let at = rng.usize(one.clone());
    match rng.u32(..10) {
        0 => drop(words.drain(one)),
        1 => drop(words.splice(one.start..one.start, words[other].to_vec())),
        2 => words[at] = [0, 1, u32::MAX, 1 << 31, 1 << 16, rng.u32(..)][rng.usize(..6)],
        3 => words[one.start] = words[one.start] & !0xffff | opcodes[rng.usize(..opcodes.len())],
        4 if at > one.start => {
            words[one.start] = words[one.start].wrapping_sub(1 << 16);
            words.remove(at);
        }
        5 => words[at] = words[at].wrapping_add_signed(rng.i32(-2..=2)),
        _ => words[at.max(one.start + 1).min(one.end - 1)] = rng.u32(..words[3].max(1)),
    }
}

#[test]
fn damaged_modules_are_refused_or_give_what_llvm_accepts() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (mutants, rng) = (number("MUTANTS", 600), &mut Rng::with_seed(number("FROM", 1)));
    let opcodes: Vec<u32> = (1..=403).chain(4417..=4463).chain(5571..=5631).collect();
    let mut accepted = 0;
    for (source, _) in cases() {
        let original = words(&assemble(&source));
        for mutant in 0..mutants {
            let mut words = original.clone();
            (0..rng.u32(1..=2)).for_each(|_| damage(&mut words, &opcodes, rng));
            let binary: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            match translate(&binary, &options(ENVIRONMENTS[mutant as usize % 3])) {
                Err(error) => assert!(error.starts_with("word "), "{error}"),
                Ok(ir) => {
                    text::parse("case.ll", ir.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
                    accepted += 1;
                    if accepted % 25 == 0 {
                        llvm_text_of(ir.as_bytes());
                    }
                }
            }
        }
    }
    assert!(accepted > mutants / 4, "only {accepted} mutants were read to the end");
}
