//! A new abstract attribute: the most stack that a call's `alloca`s can take, with those of all its callees.
//!
//! It rests on three built-in facts: which code is live, where indirect calls go, and `norecurse`.
//! Usage: `stack_usage INPUT...`

use attrium::{Analysis, Attribute, Context, Function, Lattice, Options, Program};

/// A bound in bytes. From this one on, there is taken to be none, which keeps the lattice finite.
const UNBOUNDED: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
struct Bytes(u64);

impl Lattice for Bytes {
    fn bottom() -> Self {
        Self(0)
    }

    fn join(&mut self, other: &Self) -> bool {
        let rises = other.0 > self.0;
        self.0 = self.0.max(other.0);
        rises
    }
}

struct StackUsage;

impl Analysis for StackUsage {
    type State = Bytes;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Bytes>) -> Bytes {
        if function.symbol().starts_with("llvm.") {
            return Bytes(0);
        } else if !function.is_exact() || !function.has(Attribute::NoRecurse) {
            return Bytes(UNBOUNDED);
        }
        let slots = function.instructions().filter(|inst| inst.opcode() == "alloca" && inst.is_live());
        let own = slots.map(|slot| slot.stack_bytes().unwrap_or(UNBOUNDED)).fold(0, u64::saturating_add);
        let callees = function.live_calls().map(|call| cx.of_call(call).map_or(UNBOUNDED, |bytes| bytes.0));
        Bytes(own.saturating_add(callees.max().unwrap_or(0)).min(UNBOUNDED))
    }
}

fn main() -> Result<(), attrium::Error> {
    let program = Program::load(std::env::args_os().skip(1))?;
    let facts = program.solve(&Options::default());
    let usage = facts.solve(&StackUsage);
    for function in facts.functions() {
        match usage[function] {
            Bytes(UNBOUNDED) => println!("{function}: unbounded"),
            Bytes(bytes) => println!("{function}: {bytes} bytes"),
        }
    }
    Ok(())
}

#[test]
fn a_caller_adds_its_deepest_callee() {
    let source = "define void @leaf() {\n alloca [10 x i32]\n ret void\n}
        define void @root() {\n alloca i16\n call void @leaf()\n call void @leaf()\n ret void\n}
        define void @spin() {\n call void @spin()\n ret void\n}";
    let program = Program::from_bytes("test.ll", source).unwrap();
    let facts = program.solve(&Options::default());
    let usage = facts.solve(&StackUsage);
    assert_eq!(facts.functions().map(|f| usage[f].0).collect::<Vec<_>>(), [40, 42, UNBOUNDED]);
}
