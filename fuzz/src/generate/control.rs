//! Branches, loops and the ways out of a function.
//!
//! After an instruction that leaves the function, the current block's label is empty.

use super::function::Writer;
use super::{Kind, Setting};

const MAX_DEPTH: u32 = 3;

impl Writer<'_> {
    /// Up to `most` nested statements.
    pub fn statements(&mut self, most: u32) {
        self.depth += 1;
        for _ in 0..if self.depth > MAX_DEPTH { 0 } else { self.rng.u32(..=most) } {
            self.statement();
        }
        self.depth -= 1;
    }

    /// Leaves the function.
    pub fn end(&mut self) {
        match (self.rng.u8(..24), self.plan.functions[self.index].result) {
            (0, _) => self.abort(),
            (1 | 2, _) if self.depth > 0 => self.abort(),
            (3, _) if self.depth > 0 => self.emit("unreachable"),
            (4 | 5, _) if self.forward() => {}
            (6..16, Some(Kind::Record)) if self.plan.setting == Some(Setting::Blocks) => self.return_block(),
            (_, None) => self.emit("ret void"),
            (_, Some(kind)) => {
                let value = self.value(kind);
                self.emit(format!("ret {} {value}", kind.ty()));
            }
        }
        self.block.clear();
    }

    /// Fills the blocks that the last instruction leads to, and joins those that go on, with a phi.
    pub fn arms(&mut self, labels: &[String], kind: Option<Kind>, mut fill: impl FnMut(&mut Self, usize)) {
        let (join, outer) = (self.fresh("join"), self.scope.clone());
        let mut ends = Vec::new();
        for (arm, label) in labels.iter().enumerate() {
            self.start_block(label);
            fill(self, arm);
            let scope = std::mem::replace(&mut self.scope, outer.clone());
            if !self.block.is_empty() {
                self.emit(format!("br label %{join}"));
                ends.push((self.block.clone(), scope));
            }
        }
        self.start_block(&join);
        let newest =
            ends.iter().filter_map(|end| end.1.get(outer.len()..)?.last()).map(|value| value.0).next();
        let kind = kind.or(newest).unwrap_or_else(|| self.kind_in_scope());
        let mut incoming = Vec::new();
        for (block, scope) in ends {
            self.scope = scope;
            incoming.push(format!("[ {}, %{block} ]", self.value(kind)));
        }
        self.scope = outer;
        if !incoming.is_empty() {
            self.define(kind, format!("phi {} {}", kind.ty(), incoming.join(", ")));
        }
    }

    fn fork(&mut self, condition: &str, fill: impl FnMut(&mut Self, usize)) {
        let labels = [self.fresh("then"), self.fresh("else")];
        self.emit(format!("br i1 {condition}, label %{}, label %{}", labels[0], labels[1]));
        self.arms(&labels, None, fill);
    }

    pub fn when(&mut self, condition: &str, then: impl Fn(&mut Self)) {
        self.fork(condition, |writer, arm| {
            if arm == 0 {
                then(writer);
            }
        });
    }

    pub fn conditionally(&mut self, then: impl Fn(&mut Self)) {
        let condition = self.condition();
        self.when(&condition, then);
    }

    fn arm(&mut self, may_leave: bool) {
        self.statements(2);
        if may_leave && self.one_in(3) {
            self.depth += 1;
            self.end();
            self.depth -= 1;
        }
    }

    pub fn branch(&mut self) {
        let (condition, leaving) = (self.condition(), self.rng.usize(..2));
        self.fork(&condition, |writer, arm| writer.arm(arm == leaving));
    }

    /// As an optimiser leaves it: two cases go straight to the join, whose first phi is then tested.
    fn switch_into_phis(&mut self, value: &str) {
        let (from, other, join) = (self.block.clone(), self.fresh("case"), self.fresh("join"));
        let kinds = [Kind::Int, self.kind_in_scope()];
        let direct = [self.rng.i32(0..2).to_string(), self.operand(kinds[1])];
        let indirect = kinds.map(|kind| self.operand(kind));
        self.emit(format!(
            "switch i32 {value}, label %{other} [ i32 1, label %{join} i32 2, label %{join} ]"
        ));
        self.start_block(&other);
        self.emit(format!("br label %{join}"));
        self.start_block(&join);
        let phi = |at: usize| {
            let twice = format!("[ {}, %{from} ]", direct[at]);
            format!("phi {} {twice}, {twice}, [ {}, %{other} ]", kinds[at].ty(), indirect[at])
        };
        let (selector, test) = (self.define(Kind::Int, phi(0)), self.fresh("%t"));
        if self.one_in(2) {
            self.define(kinds[1], phi(1));
        }
        self.emit(format!("{test} = icmp ne i32 {selector}, {}", direct[0]));
        self.fork(&test, |writer, arm| writer.arm(arm == 0));
    }

    pub fn switch(&mut self) {
        let value = self.value(Kind::Int);
        if self.one_in(3) {
            return self.switch_into_phis(&value);
        }
        let labels: Vec<String> = (0..self.rng.usize(2..4)).map(|_| self.fresh("case")).collect();
        let mut numbers = [-1, 0, 1, 2, 3, 5];
        self.rng.shuffle(&mut numbers);
        // The last number shares a block with another, or with the default.
        let shared = &labels[self.rng.usize(..labels.len())];
        let cases = labels[1..].iter().chain([shared]).zip(numbers);
        let cases: Vec<String> =
            cases.map(|(label, number)| format!("i32 {number}, label %{label}")).collect();
        self.emit(format!("switch i32 {value}, label %{} [ {} ]", labels[0], cases.join(" ")));
        let staying = self.rng.usize(..labels.len());
        self.arms(&labels, None, |writer, arm| writer.arm(arm != staying));
    }

    /// A loop that carries these values, and one more. `latch` gives their next values, and the
    /// condition for going round again.
    fn repeat(
        &mut self,
        mut carried: Vec<(Kind, String)>,
        latch: impl FnOnce(&mut Self, &[String]) -> (Vec<String>, String),
    ) {
        let extra = self.kind_in_scope();
        carried.push((extra, self.operand(extra)));
        let (before, header, exit) = (self.block.clone(), self.fresh("loop"), self.fresh("exit"));
        self.emit(format!("br label %{header}"));
        self.start_block(&header);
        let phis_at = self.lines.len();
        let names: Vec<String> = carried.iter().map(|_| self.fresh("%v")).collect();
        self.scope.extend(carried.iter().zip(&names).map(|(value, name)| (value.0, name.clone())));
        self.statements(3);
        let last = self.value(extra);
        let (next, again) = latch(self, &names);
        self.emit(format!("br i1 {again}, label %{header}, label %{exit}"));
        for (((kind, first), name), next) in carried.iter().zip(&names).zip(next.iter().chain([&last])) {
            let phi =
                format!("  {name} = phi {} [ {first}, %{before} ], [ {next}, %{} ]", kind.ty(), self.block);
            self.lines.insert(phis_at, phi);
        }
        self.start_block(&exit);
    }

    /// A loop over an induction variable, which may step over its bound or wrap.
    pub fn counted_loop(&mut self) {
        let kind = self.pick(&[Kind::Int, Kind::Int, Kind::Byte]);
        let (first, bound) = (self.operand(kind), self.operand(kind));
        let (step, predicate) = self.pick(&[
            (1, "slt"),
            (1, "slt"),
            (1, "ult"),
            (1, "ult"),
            (1, "ne"),
            (1, "ule"),
            (1, "sle"),
            (2, "ne"),
            (2, "ult"),
            (-1, "sgt"),
            (-1, "ugt"),
            (-1, "uge"),
            (-1, "ne"),
            (0, "slt"),
            (64, "ne"),
            (64, "ult"),
        ]);
        self.repeat(vec![(kind, first)], |writer, names| {
            let flag = writer.flag(&["nsw ", "nuw "]);
            let next = writer.define(kind, format!("add {flag}{} {}, {step}", kind.ty(), names[0]));
            let tested = if writer.one_in(4) { &names[0] } else { &next };
            let bound = if writer.one_in(8) { writer.value(kind) } else { bound };
            let again = writer.temporary(format!("icmp {predicate} {} {tested}, {bound}", kind.ty()));
            (vec![next], again)
        });
    }

    /// A loop whose variable is scaled or steps by varying amounts, with any test.
    pub fn irregular_loop(&mut self) {
        let kind = self.pick(&[Kind::Byte, Kind::Byte, Kind::Int]);
        let (ty, first, bound) = (kind.ty(), self.operand(kind), self.operand(kind));
        self.repeat(vec![(kind, first)], |writer, names| {
            let step = |writer: &mut Self| {
                let operation = writer.pick(&["add", "add", "sub", "lshr", "ashr", "shl", "udiv", "sdiv"]);
                let flag =
                    if matches!(operation, "add" | "sub") { writer.flag(&["nsw ", "nuw "]) } else { "" };
                let amount = writer.pick(&[1, 1, 2, 2, 4, -1]);
                writer.temporary(format!("{operation} {flag}{ty} {}, {amount}", names[0]))
            };
            let mut next = step(writer);
            if writer.one_in(3) {
                let (condition, other) = (writer.condition(), step(writer));
                next = writer.temporary(format!("select i1 {condition}, {ty} {next}, {ty} {other}"));
            }
            let predicate =
                writer.pick(&["ne", "ne", "eq", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]);
            let bound = if writer.rng.bool() { "0" } else { &bound };
            let tested = if writer.rng.bool() { &names[0] } else { &next };
            let again = writer.temporary(format!("icmp {predicate} {ty} {tested}, {bound}"));
            (vec![next], again)
        });
    }

    /// A loop that moves a pointer up to an end.
    pub fn pointer_loop(&mut self) {
        let (first, length) = (self.value(Kind::IntPointer), self.pick(&[4, 8, 8, 16]));
        let end = self.temporary(format!("getelementptr i8, ptr {first}, i64 {length}"));
        self.repeat(vec![(Kind::IntPointer, first)], |writer, names| {
            let (flag, step) =
                (writer.pick(&["", "inbounds ", "inbounds "]), writer.pick(&[4, 4, 4, 2, 8, 0]));
            let next = writer.temporary(format!("getelementptr {flag}i8, ptr {}, i64 {step}", names[0]));
            let predicate = writer.pick(&["ne", "ult"]);
            let again = writer.temporary(format!("icmp {predicate} ptr {next}, {end}"));
            (vec![next], again)
        });
    }

    /// A loop with no counter, which may never end.
    pub fn open_loop(&mut self) {
        match self.rng.u8(..4) {
            0 => {
                let first = self.value(Kind::Record);
                self.repeat(vec![(Kind::Record, first)], |writer, names| {
                    let next = writer.temporary(format!("load ptr, ptr {}, align 8", names[0]));
                    let again = writer.temporary(format!("icmp ne ptr {next}, null"));
                    (vec![next], again)
                });
            }
            1 => self.irreducible_loop(),
            _ => self.repeat(Vec::new(), |writer, _| (Vec::new(), writer.condition())),
        }
    }

    /// A cycle with two entries.
    fn irreducible_loop(&mut self) {
        let (sides, exit) = ([self.fresh("left"), self.fresh("right")], self.fresh("exit"));
        let condition = self.condition();
        self.emit(format!("br i1 {condition}, label %{}, label %{}", sides[0], sides[1]));
        for side in 0..2 {
            let outer = self.scope.clone();
            self.start_block(&sides[side]);
            self.statements(1);
            let again = self.condition();
            self.emit(format!("br i1 {again}, label %{}, label %{exit}", sides[1 - side]));
            self.scope = outer;
        }
        self.start_block(&exit);
    }
}
