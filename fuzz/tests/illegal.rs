//! Legalisation keeps what a kernel computes: on the cases in tests/cases/vectors, and on generated kernels.

use std::fs;
use std::path::Path;

use attrium_frontend::text;
use attrium_fuzz::illegal::{check, generate, illegal_type, legalized, run};
use attrium_fuzz::load;
use attrium_translator::legalize::{Allowed, legalize, legalize_for};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases/vectors");

fn legal_text(source: &str) -> String {
    text::to_string(&legalized(source).unwrap())
}

#[test]
fn each_case_gives_its_expected_words() {
    let mut count = 0;
    for path in fs::read_dir(CASES).unwrap().map(|entry| entry.unwrap().path()) {
        let Some("expected") = path.extension().unwrap().to_str() else { continue };
        let words: Vec<i32> =
            fs::read_to_string(&path).unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect();
        let source = fs::read_to_string(path.with_extension("ll")).unwrap();
        assert_eq!(legalized(&source).and_then(|module| run(&module)), Ok(words), "{}", path.display());
        count += 1;
    }
    assert!(count >= 20);
}

#[test]
fn generated_kernels_compute_the_same() {
    for seed in 0..40 {
        let source = generate(seed);
        assert!(illegal_type(&source).is_some());
        assert_eq!(check(&source), Ok(()), "seed {seed}");
    }
}

#[test]
fn the_classic_case_loads_the_vector_that_is_there() {
    let text = legal_text(&fs::read_to_string(Path::new(CASES).join("classic.ll")).unwrap());
    let expected = "  %0 = load <3 x i64>, ptr addrspace(1) @id, align 32
  %1 = extractelement <3 x i64> %0, i32 2
  %2 = trunc i64 %1 to i32
  %3 = lshr i64 %1, 32
  %4 = trunc i64 %3 to i32
  store i32 %2,";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_kernel_takes_the_bytes_of_a_vector_as_they_were() {
    let text = legal_text("define spir_kernel void @k(<6 x i32> %v, i24 %n) {\n  ret void\n}");
    assert!(text.contains("@k(ptr byval([8 x i32]) align 32 %v, i32 %n)"), "{text}");
}

#[test]
fn a_volatile_load_reads_every_lane() {
    let text = legal_text(
        "define void @f(ptr %p) {\n  %v = load volatile <5 x i16>, ptr %p, align 8\n  ret void\n}",
    );
    let aligns: Vec<_> = text
        .lines()
        .filter(|line| line.contains("load volatile i16"))
        .map(|line| &line[line.len() - 1..])
        .collect();
    assert_eq!(aligns, ["8", "2", "4", "2", "8"]);
}

#[test]
fn what_an_extension_allows_is_left_alone() {
    let source = "define <5 x i24> @f(<5 x i24> %v) {\n  %s = add <5 x i24> %v, %v\n  ret <5 x i24> %s\n}";
    for (any_vectors, addition) in [(true, "add <5 x i24>"), (false, "add i24")] {
        let (mut module, mut allowed) = (load(source).unwrap(), Allowed::default());
        (allowed.any_integers, allowed.any_vectors) = (true, any_vectors);
        legalize_for(&mut module, allowed).unwrap();
        assert!(text::to_string(&module).contains(addition));
    }
}

#[test]
fn what_cannot_be_split_is_named_and_changes_nothing() {
    for (instruction, message) in [
        (
            "load atomic i128, ptr %p seq_cst, align 16",
            "SPIR-V has no type i128, and `load atomic` cannot be split",
        ),
        ("load i5000, ptr %p, align 8", "i5000 is wider than the 4096 bits that can be legalised"),
        (
            "load [9999999999 x i24], ptr %p, align 4",
            "a value of type [9999999999 x i24] has more than 4096 parts",
        ),
    ] {
        let source =
            format!("@g = global i24 1\ndefine void @f(ptr %p) {{\n  %x = {instruction}\n  ret void\n}}");
        let mut module = load(&source).unwrap();
        let before = text::to_string(&module);
        let error = legalize(&mut module).unwrap_err();
        assert_eq!(error.to_string(), format!("in @f: {message}\n  %x = {instruction}"));
        assert_eq!(text::to_string(&module), before);
    }
}
