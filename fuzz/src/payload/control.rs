//! Statements, and those that branch: conditions, switches, loops, exits and calls.

use super::function::{CONTEXT, DIGEST, Function, Scope, Variable};
use super::types::{Kind, Type};

const MAX_NESTING: usize = 5;

impl Function<'_> {
    fn start(&mut self, label: &str) {
        self.text.extend([&label[1..], ":\n"]);
        self.block = label.into();
    }

    fn open(&mut self, is_divergent: bool) -> usize {
        let (label, kept, was_divergent) = (self.name(), self.variables.len(), self.is_divergent);
        self.is_divergent |= is_divergent;
        self.scopes.push(Scope {
            label,
            kept,
            is_divergent: self.is_divergent,
            was_divergent,
            edges: Vec::new(),
        });
        self.scopes.len() - 1
    }

    /// Notes a branch from here to the end of a scope, and gives its label.
    fn exit(&mut self, scope: usize) -> String {
        let scope = &mut self.scopes[scope];
        scope.edges.push((self.block.clone(), self.variables[..scope.kept].into()));
        scope.label.clone()
    }

    fn jump_out(&mut self, scope: usize) {
        let label = self.exit(scope);
        self.line(format!("br label {label}"));
    }

    /// Ends the innermost scope, with a phi for each variable that its edges differ in.
    fn close(&mut self) {
        let Some(Scope { label, edges, was_divergent, .. }) = self.scopes.pop() else { return };
        self.start(&label);
        (self.variables, self.is_divergent) = (edges[0].1.clone(), was_divergent);
        for index in 0..self.variables.len() {
            if edges.iter().any(|edge| edge.1[index].value != edges[0].1[index].value) {
                let incoming: Vec<_> =
                    edges.iter().map(|(from, all)| format!("[ {}, {from} ]", all[index].value)).collect();
                let phi = format!("phi {} {}", self.variables[index].kind.ty(), incoming.join(", "));
                self.variables[index].value = self.emit(phi);
            }
        }
    }

    /// A small number that is the same in all lanes.
    pub fn uniform(&mut self) -> String {
        let Some(known) = self.existing(Kind::Uniform).filter(|_| !self.one_in(4)) else {
            return self.unit.rng.u32(..8).to_string();
        };
        if !self.one_in(3) {
            return known;
        }
        let (op, other) = (self.pick(&["add", "xor", "mul", "sub"]), self.uniform());
        let mixed = self.emit(format!("{op} i32 {known}, {other}"));
        self.emit(format!("and i32 {mixed}, 7"))
    }

    /// A small number to branch on. One that is not divergent may still look as if it were.
    fn selector(&mut self, is_divergent: bool) -> String {
        if is_divergent && !self.one_in(4) {
            let value = self.value(Type::I32, 0);
            let mixed = self.emit(format!("xor i32 {value}, %lane"));
            return self.emit(format!("and i32 {mixed}, 7"));
        }
        let uniform = self.uniform();
        if !self.one_in(8) {
            return uniform;
        }
        let slot = self.slot(4);
        let zero = self.emit(format!("load i32, {slot}, align 4"));
        self.emit(format!("add i32 {zero}, {uniform}"))
    }

    pub fn condition(&mut self, is_divergent: bool) -> String {
        if is_divergent && self.one_in(3) {
            return self.value(Type::BOOL, 1);
        }
        let (selector, bound) = (self.selector(is_divergent), self.unit.rng.u32(1..6));
        let predicate = self.pick(&["slt", "ugt", "ne", "sge", "ule"]);
        self.emit(format!("icmp {predicate} i32 {selector}, {bound}"))
    }

    /// Branches to `label` or goes on, with the arms in either order.
    fn fork(&mut self, condition: &str, label: &str) {
        let next = self.name();
        let [first, second] = if self.one_in(2) { [label, &next] } else { [&next, label] };
        self.line(format!("br i1 {condition}, label {first}, label {second}"));
        self.start(&next);
    }

    /// An `if` with one or two arms, or a `switch`.
    fn alternatives(&mut self) {
        let is_divergent = self.one_in(3);
        let (scope, count) = (self.open(is_divergent), self.pick(&[2, 2, 2, 3]));
        let test = if count == 2 { self.condition(is_divergent) } else { self.selector(is_divergent) };
        let mut arms: Vec<String> = (0..count).map(|_| self.name()).collect();
        let skipped = self.one_in(2).then(|| self.unit.rng.usize(..count));
        if let Some(index) = skipped {
            arms[index] = self.exit(scope);
        }
        self.line(match &arms[..] {
            [default, one, two] => {
                format!("switch i32 {test}, label {default} [ i32 1, label {one}  i32 4, label {two} ]")
            }
            _ => format!("br i1 {test}, label {}, label {}", arms[0], arms[1]),
        });
        let before = self.variables.clone();
        for (_, arm) in arms.iter().enumerate().filter(|arm| Some(arm.0) != skipped) {
            self.variables.clone_from(&before);
            self.start(arm);
            self.statements(2);
            self.jump_out(scope);
        }
        self.close();
    }

    /// A loop of up to four rounds. A few can also be entered at their latch.
    fn repeat(&mut self) {
        let is_divergent = self.one_in(3);
        let selector = self.selector(is_divergent);
        let last = self.emit(format!("and i32 {selector}, 3"));
        let (whole, before, counter) =
            (self.open(is_divergent), self.variables.clone(), self.variables.len());
        let kind = if is_divergent { Kind::Data(Type::I32) } else { Kind::Uniform };
        self.variables.push(Variable { kind, value: "0".into(), is_fixed: true });
        let (round, header, entry) = (self.open(false), self.name(), self.block.clone());
        if self.one_in(4) {
            let (condition, scope) = (self.condition(is_divergent), self.pick(&[whole, whole, round]));
            let label = self.exit(scope);
            self.line(format!("br i1 {condition}, label {header}, label {label}"));
        } else {
            self.line(format!("br label {header}"));
        }
        self.start(&header);
        let (phis_at, mut phis) = (self.text.len(), Vec::new());
        for index in 0..=counter {
            let Variable { kind, is_fixed, .. } = self.variables[index];
            let may_change = !is_fixed && (!self.is_divergent || matches!(kind, Kind::Data(_)));
            if index == DIGEST || index == counter || may_change && !self.one_in(4) {
                let phi = self.name();
                phis.push((index, std::mem::replace(&mut self.variables[index].value, phi.clone()), phi));
            } else {
                self.variables[index].is_fixed = true;
            }
        }
        self.statements(4);
        self.jump_out(round);
        self.close();
        let count = self.variables[counter].value.clone();
        self.variables[counter].value = self.emit(format!("add i32 {count}, 1"));
        let (again, end) = (self.emit(format!("icmp ult i32 {count}, {last}")), self.exit(whole));
        self.line(format!("br i1 {again}, label {header}, label {end}"));
        for (index, first, phi) in phis {
            let Variable { kind, value, .. } = &self.variables[index];
            let line =
                format!("  {phi} = phi {} [ {first}, {entry} ], [ {value}, {} ]\n", kind.ty(), self.block);
            self.text.insert_str(phis_at, &line);
        }
        self.close();
        self.variables.iter_mut().zip(before).for_each(|(variable, old)| variable.is_fixed = old.is_fixed);
    }

    /// A `break`, `continue` or `return` on some condition.
    fn leave_early(&mut self) {
        let is_divergent = self.is_divergent;
        let reachable =
            (0..self.scopes.len()).filter(|&scope| self.scopes[scope].is_divergent == is_divergent);
        let may_return =
            self.signature.as_ref().is_some_and(|signature| signature.may_diverge == is_divergent);
        let scope = self.unit.rng.choice(reachable.collect::<Vec<_>>());
        if may_return && self.one_in(2) {
            let (condition, rest, before) =
                (self.condition(is_divergent), self.name(), self.variables.clone());
            self.fork(&condition, &rest);
            self.leave();
            self.start(&rest);
            self.variables = before;
        } else if let Some(scope) = scope {
            let (condition, label) = (self.condition(is_divergent), self.exit(scope));
            self.fork(&condition, &label);
        }
    }

    fn call_helper(&mut self) {
        let callable = self.unit.helpers.iter().filter(|helper| helper.may_diverge || !self.is_divergent);
        let Some(helper) = self.unit.rng.choice(callable.cloned().collect::<Vec<_>>()) else { return };
        let mut arguments = CONTEXT.to_owned();
        for kind in helper.parameters {
            arguments += &format!(", {} {}", kind.ty(), self.operand(kind));
        }
        let result = self.emit(format!("call spir_func {} {}({arguments})", helper.result.ty(), helper.name));
        self.assign(helper.result, result);
    }

    /// Swaps two variables, or sets one to another. That takes no instruction, and tangles the phis.
    fn rename(&mut self) {
        let is_divergent = self.is_divergent;
        let is_free = |v: &Variable| !v.is_fixed && (!is_divergent || matches!(v.kind, Kind::Data(_)));
        let Some(first) = self.find(is_free).filter(|&index| index != DIGEST) else { return };
        let Variable { kind, value, .. } = self.variables[first].clone();
        match self.find(|v| is_free(v) && v.kind == kind && v.value != value).filter(|&index| index != DIGEST)
        {
            Some(second) if self.one_in(2) => self.variables.swap(first, second),
            Some(second) => self.variables[second].value = value,
            None => self.declare(kind, value),
        }
    }

    /// At most so many statements, as far as the budget goes.
    pub fn statements(&mut self, most: usize) {
        for _ in 0..self.unit.rng.usize(most.div_ceil(2)..=most) {
            let may_nest = self.budget > 1 && self.scopes.len() < MAX_NESTING;
            self.budget = self.budget.saturating_sub(1);
            match self.unit.rng.u32(..20) {
                0..3 if may_nest => self.alternatives(),
                3..6 if may_nest => self.repeat(),
                6 => self.leave_early(),
                7 | 8 => self.call_helper(),
                9 | 10 => self.rename(),
                _ if !self.is_divergent && self.unit.rng.u32(..10) < self.unit.payload_share => {
                    self.payload_statement()
                }
                _ => self.ordinary_statement(),
            }
            if self.budget == 0 {
                break;
            }
        }
    }
}
