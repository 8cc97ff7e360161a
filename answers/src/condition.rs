//! The condition that a check needs, and those known before it, in the names of the source.

use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::metadata::{Field, NodeKind};
use attrium_ir::{
    BinaryOp, BlockId, Body, DebugRecordKind, InstId, IntPredicate, MdOperand, Module, Op, TypeId, Value,
};
use attrium_program::Intrinsic;

/// How deep an expression is spelled out, and how many known conditions are shown.
const MAX_DEPTH: u32 = 5;
const MAX_KNOWN: usize = 2;

/// How many dominators are looked at for those.
const MAX_DOMINATORS: usize = 64;

const DW_OP_LLVM_FRAGMENT: u64 = 0x1000;

/// The names that clang gives values of its own.
const INVENTED: [&str; 6] = ["arrayidx", "add", "cond", "retval", "incdec", "tmp"];

/// What stands for a value that has no name.
const UNNAMED: &str = "_";

/// Some text, and whether it needs brackets as an operand.
type Spelled = (String, bool);

struct Speller<'s> {
    module: &'s Module,
    body: &'s Body,
    /// The values that have been spelled by their names.
    leaves: Vec<String>,
}

fn operator(predicate: IntPredicate) -> &'static str {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    match predicate {
        Eq => "==",
        Ne => "!=",
        Ult | Slt => "<",
        Ule | Sle => "<=",
        Ugt | Sgt => ">",
        Uge | Sge => ">=",
    }
}

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add | BinaryOp::FAdd => "+",
        BinaryOp::Sub | BinaryOp::FSub => "-",
        BinaryOp::Mul | BinaryOp::FMul => "*",
        BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::FDiv => "/",
        BinaryOp::URem | BinaryOp::SRem | BinaryOp::FRem => "%",
        BinaryOp::Shl => "<<",
        BinaryOp::LShr | BinaryOp::AShr => ">>",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
    }
}

impl Speller<'_> {
    /// The variable that holds a value or, with `is_address`, lies at it. That of the least inlined code is taken.
    fn variable(&self, value: Value, is_address: bool) -> Option<String> {
        let (metadata, pools) = (&self.module.metadata, &self.module.pools);
        let records = self.body.all_debug_records().iter();
        let records = records.filter(|it| {
            it.value == MdOperand::Value(value) && (it.kind == DebugRecordKind::Declare) == is_address
        });
        let named = records.filter_map(|record| {
            let variable = metadata.node_of_kind(record.variable, NodeKind::LocalVariable)?;
            let name = String::from_utf8_lossy(pools.bytes(variable.string(Field::Name)));
            let ty = variable
                .node(Field::Type)
                .map_or(&[][..], |ty| pools.bytes(metadata.node(ty).string(Field::Name)));
            let is_slice = ["&[", "&mut [", "&str"].iter().any(|start| ty.starts_with(start.as_bytes()));
            let name = match metadata.node(record.expression.as_node()?).elements().collect::<Vec<_>>()[..] {
                [] if !name.is_empty() => name.into(),
                [DW_OP_LLVM_FRAGMENT, offset, _] if is_slice && offset > 0 => format!("{name}.len()"),
                _ => return None,
            };
            let outer = |location: &attrium_ir::metadata::Node<'_>| {
                metadata.node_of_kind(location.reference(Field::InlinedAt), NodeKind::Location)
            };
            let calls =
                std::iter::successors(metadata.node_of_kind(record.location, NodeKind::Location), outer);
            Some((calls.take(MAX_DOMINATORS).count(), name))
        });
        named.min_by_key(|entry| entry.0).map(|entry| entry.1)
    }

    /// The name that the compiler has given a value in the IR, if it looks like one from the source.
    fn ir_name(&self, value: Value) -> Option<String> {
        let name = String::from_utf8_lossy(self.body.name(value)?);
        let (stem, rest) = name.split_once('.').unwrap_or((&name, ""));
        // Clang names a result after its operation, and rustc only some after a variable. Both number the repeats.
        let stem = match value.as_inst().map(|inst| self.body[inst].op) {
            None => stem,
            Some(Op::Phi | Op::Load(_) | Op::Alloca { .. } | Op::Gep(_)) => {
                stem.trim_end_matches(|c: char| c.is_ascii_digit())
            }
            Some(_) => return None,
        };
        // rustc passes a slice as `NAME.0` and `NAME.1`.
        let is_length =
            rest == "1" && value.as_arg().is_some() && self.module.type_of(self.body, value) != TypeId::PTR;
        (stem.starts_with(char::is_alphabetic) && !INVENTED.contains(&stem))
            .then(|| format!("{stem}{}", if is_length { ".len()" } else { "" }))
    }

    fn operand(&mut self, value: Value, depth: u32) -> String {
        let (text, is_compound) = self.expression(value, depth);
        if is_compound { format!("({text})") } else { text }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value, depth: u32) -> Spelled {
        let left = self.operand(left, depth);
        match self.module.pools.as_signed(right) {
            Some(amount @ ..0) if op == BinaryOp::Add => {
                (format!("{left} - {}", amount.unsigned_abs()), true)
            }
            _ => (format!("{left} {} {}", symbol(op), self.operand(right, depth)), true),
        }
    }

    /// The intrinsic that a value is a call of, with its arguments.
    fn intrinsic(&self, value: Value) -> Option<(Intrinsic, Vec<Value>)> {
        let call = self.body.call(value.as_inst()?)?;
        Some((Intrinsic::named(self.module.name(call.callee.as_global()?))?, call.args.to_vec()))
    }

    fn computed(&mut self, inst: InstId, depth: u32) -> Option<Spelled> {
        let (operands, depth) = (self.body.operands(inst), depth.checked_sub(1)?);
        let intrinsic =
            self.intrinsic(if self.body[inst].op == Op::ExtractValue { operands[0] } else { inst.into() });
        Some(match (self.body[inst].op, intrinsic) {
            (Op::Cast(_) | Op::Freeze, _) => self.expression(operands[0], depth + 1),
            (Op::Binary(BinaryOp::Or), _) if self.body[inst].flags.contains(attrium_ir::Flags::DISJOINT) => {
                self.arithmetic(BinaryOp::Add, operands[0], operands[1], depth)
            }
            (Op::Binary(op), _) => self.arithmetic(op, operands[0], operands[1], depth),
            (Op::ExtractValue, Some((Intrinsic::WithOverflow(op, _), pair))) => {
                self.arithmetic(op, pair[0], pair[1], depth)
            }
            (
                _,
                Some((kind @ (Intrinsic::UMin | Intrinsic::SMin | Intrinsic::UMax | Intrinsic::SMax), pair)),
            ) => {
                let name = if matches!(kind, Intrinsic::UMin | Intrinsic::SMin) { "min" } else { "max" };
                (
                    format!(
                        "{name}({}, {})",
                        self.expression(pair[0], depth).0,
                        self.expression(pair[1], depth).0
                    ),
                    false,
                )
            }
            _ => return None,
        })
    }

    fn expression(&mut self, value: Value, depth: u32) -> Spelled {
        let (pools, inst) = (&self.module.pools, value.as_inst());
        if let Some((signed, unsigned)) = pools.as_signed(value).zip(pools.as_unsigned(value)) {
            return (
                if pools.int_bits(self.module.type_of(self.body, value)) > Some(16) {
                    signed.to_string()
                } else {
                    unsigned.to_string()
                },
                false,
            );
        } else if attrium_ir::canonical::is_zero(pools, value) {
            return ("0".into(), false);
        }
        let variable = self.variable(value, false);
        if let Some(spelled) = inst.filter(|_| variable.is_none()).and_then(|inst| self.computed(inst, depth))
        {
            return spelled;
        }
        let address = inst
            .filter(|&inst| matches!(self.body[inst].op, Op::Load(_)))
            .map(|load| self.body.operands(load)[0]);
        let stored = address.and_then(|address| {
            let global = address.as_global().map(|id| self.module.display_name(id).into());
            self.variable(address, true).or(global).or_else(|| self.ir_name(address))
        });
        let name = variable.or_else(|| self.ir_name(value)).or(stored);
        self.leaves.extend(name.clone());
        (name.unwrap_or(UNNAMED.into()), false)
    }

    /// That a boolean has the value `truth`.
    fn condition(&mut self, value: Value, truth: bool, depth: u32) -> Option<Spelled> {
        let (inst, depth) = (value.as_inst()?, depth.checked_sub(1)?);
        let is = |value: Value, constant| self.module.pools.as_unsigned(value) == Some(constant);
        let (a, b, is_and) = match (self.body[inst].op, self.body.operands(inst)) {
            (Op::ICmp(predicate), &[a, b]) => {
                let operator = operator(if truth { predicate } else { predicate.inverse() });
                return Some((
                    format!("{} {operator} {}", self.expression(a, depth).0, self.expression(b, depth).0),
                    false,
                ));
            }
            (Op::ExtractValue, _) => {
                let sum = self.computed(inst, depth)?.0;
                return Some((
                    format!("{} in {sum}", if truth { "an overflow" } else { "no overflow" }),
                    false,
                ));
            }
            (Op::Binary(BinaryOp::Xor), &[a, b]) if is(b, 1) => return self.condition(a, !truth, depth),
            (Op::Call(_), &[_, a, _]) if self.intrinsic(value)?.0 == Intrinsic::Identity => {
                return self.condition(a, truth, depth);
            }
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b]) => (a, b, op == BinaryOp::And),
            (Op::Select, &[a, b, no]) if is(no, 0) => (a, b, true),
            (Op::Select, &[a, yes, b]) if is(yes, 1) => (a, b, false),
            _ => return None,
        };
        let mut side = |value| {
            self.condition(value, truth, depth)
                .map(|(text, is_compound)| if is_compound { format!("({text})") } else { text })
        };
        Some((format!("{} {} {}", side(a)?, if is_and == truth { "&&" } else { "||" }, side(b)?), true))
    }

    /// What holds if a block's branch goes to `to`, or with `is_taken` false if it does not.
    fn branch(&mut self, from: BlockId, to: BlockId, is_taken: bool) -> Option<String> {
        let end = self.body.terminator(from);
        let (Op::CondBr, &[condition, then, otherwise]) = (self.body[end].op, self.body.operands(end)) else {
            return None;
        };
        self.leaves.clear();
        let (text, _) = self.condition(condition, (then == to.into()) == is_taken, MAX_DEPTH)?;
        (then != otherwise && !self.leaves.is_empty()).then_some(text)
    }
}

/// What keeps the branch at the end of `from` away from `failure`, and what earlier branches say of the same values.
/// `None` if none of those values has a name.
pub(crate) fn describe(module: &Module, body: &Body, from: BlockId, failure: BlockId) -> Option<String> {
    let mut speller = Speller { module, body, leaves: Vec::new() };
    let needed = speller.branch(from, failure, false)?;
    let (about, cfg) = (speller.leaves.clone(), Cfg::new(body));
    let dominators = Dominators::new(&cfg);
    let above = std::iter::successors(Some(from), |&block| dominators.parent(block)).take(MAX_DOMINATORS);
    let known = above.filter_map(|block| {
        let &[parent] = cfg.predecessors(block) else { return None };
        speller.branch(parent, block, true).filter(|_| speller.leaves.iter().any(|leaf| about.contains(leaf)))
    });
    let mut known: Vec<String> = known.take(MAX_KNOWN).collect();
    known.reverse();
    Some(if known.is_empty() {
        format!("needs {needed}")
    } else {
        format!("needs {needed}; known: {}", known.join(", "))
    })
}
