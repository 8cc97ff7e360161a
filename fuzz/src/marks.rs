//! Holds the annotation analysis against executions of generated programs.
//!
//! A number that no program could come upon is annotated wherever it is made. So a value that equals it has come
//! from an annotation, and `may` must say so; and a value that `must` carry it has to equal it. Both are written
//! as `range` attributes of small probing functions, which the interpreter tests.

use attrium_attributes::Options;
use attrium_attributes::annotations::{Annotations, Carrier, Step};
use attrium_ir::{Op, Value};
use attrium_oracle::interpret::{Claims, Tally, execute};
use fastrand::Rng;

use crate::generate::Recipe;
use crate::load;

const MARK: u32 = 0x1357_2468;

/// The `i32` that a line defines, if a call may follow it.
fn defined_int(line: &str) -> Option<&str> {
    let (name, operation) = line.trim().split_once(" = ")?;
    let is_int = ["load i32,", "load volatile i32,", "load atomic i32,", "call i32 "];
    is_int.iter().any(|start| operation.starts_with(start)).then_some(name)
}

/// The line with `name` as the `i32` that it stores, returns or passes last.
fn with_operand(line: &str, name: &str) -> Option<String> {
    let is_user = ["store i32 ", "ret i32 "].iter().any(|start| line.trim().starts_with(start));
    let start = match is_user {
        true => line.find("i32 ")?,
        false => line.rfind(", i32 ").filter(|_| line.contains("call ") && !line.contains("@llvm."))? + 2,
    } + "i32 ".len();
    let end = line[start..].find([',', ')', ' ']).map_or(line.len(), |length| start + length);
    let is_value = line[start..].starts_with(|first: char| first == '%' || first.is_ascii_digit());
    (is_value && !line.contains("getelementptr")).then(|| format!("{}{name}{}", &line[..start], &line[end..]))
}

/// The program with `MARK` for the marks that are made in it, and how many probes it calls.
fn marked(seed: u64) -> (String, usize) {
    let (mut rng, mut text, mut probes) = (Rng::with_seed(seed), String::new(), 0);
    for (number, line) in Recipe::from_seed(seed).text().lines().enumerate() {
        let name = format!("%mark{number}");
        let may_insert =
            line.starts_with(' ') && !text.lines().next_back().is_some_and(|last| last.contains("musttail"));
        match with_operand(line, &name).filter(|_| may_insert && rng.u8(..3) == 0) {
            Some(user) => text += &format!("  {name} = MARK\n{user}\n"),
            None => text += &format!("{line}\n"),
        }
        if let Some(value) = defined_int(line) {
            text += &format!("  call void @probe{probes}(i32 {value})\n");
            probes += 1;
        }
    }
    (text + "@mark = private constant [5 x i8] c\"mark\\00\"\n", probes)
}

/// Checks the program with this seed.
pub fn check(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let (text, probes) = marked(seed);
    let program = |mark: &str, range: &dyn Fn(usize) -> String| {
        let probe = |index| {
            format!("define internal void @probe{index}(i32 {} %x) {{\n  ret void\n}}\n", range(index))
        };
        text.replace("MARK", mark) + &(0..probes).map(probe).collect::<String>()
    };
    let annotate = format!("call i32 @llvm.annotation.i32.p0(i32 {MARK}, ptr @mark, ptr @mark, i32 0)");
    let annotated = load(&program(&annotate, &|_| String::new()))?;
    let annotations = Annotations::solve(&annotated, &Options::default().check_fixpoint(true));
    let trace = annotations.trace("mark");
    let is_load = |step: &Step| matches!(*step, Step::Instruction(id, inst) if annotated[id].body().is_some_and(|body| matches!(body[inst].op, Op::Load(_))));
    let is_loaded = |carrier| trace.to(carrier).is_some_and(|(_, steps)| steps.iter().any(is_load));
    let range = |index| {
        let probe = annotated.find_global(format!("probe{index}")).expect("it is defined above");
        let carrier = Carrier::Value(probe, Value::arg(0));
        match (annotations.may(carrier).is_empty(), annotations.must(carrier).is_empty()) {
            (true, _) => format!("range(i32 {}, {MARK})", MARK + 1),
            // A cast keeps the annotation but not the number, and `must` says nothing of memory that was never written.
            (_, false) if !text.contains("trunc") && !is_loaded(carrier) => {
                format!("range(i32 {MARK}, {})", MARK + 1)
            }
            _ => String::new(),
        }
    };
    let plain = format!("add i32 {MARK}, 0");
    let (given, claimed) = (load(&program(&plain, &|_| String::new()))?, program(&plain, &range));
    let module = load(&claimed)?;
    (0..12).try_for_each(|run| {
        execute(&given, &Claims::written_in(&module), seed << 8 | run, tally)
            .map_err(|found| format!("{found}\n{claimed}"))
    })
}
