//! Statements that call: directly, through pointers, recursively, and with handlers.

use super::function::Writer;
use super::{Kind, Signature};

impl Writer<'_> {
    /// Calls `callee`, with `counter` as its first `i32` argument if there is one.
    pub fn call(&mut self, callee: &str, signature: &Signature, mut counter: Option<String>) {
        let mut arguments = Vec::new();
        for (position, &kind) in signature.parameters.iter().enumerate() {
            let value = match counter.take_if(|_| kind == Kind::Int) {
                Some(counter) => counter,
                None if kind.ty() == "ptr" => self.value(kind),
                None => self.operand(kind),
            };
            let attribute = match self.rng.bool() {
                _ if position == 0 && signature.by_value => "byval(%Record) align 8 ",
                true => kind.attribute(&mut self.rng, true),
                false => "",
            };
            arguments.push(format!("{} {attribute}{value}", kind.ty()));
        }
        let result = signature
            .result
            .map_or("void".into(), |kind| [kind.attribute(&mut self.rng, false), kind.ty()].concat());
        let suffix = match self.rng.u8(..48) {
            0 => format!(" [ \"deopt\"(ptr {}) ]", self.value(Kind::Record)),
            1..4 => self.pick(&[" nounwind", " willreturn", " memory(read)", " nofree"]).into(),
            _ => String::new(),
        };
        self.call_or_invoke(
            signature.result,
            &format!("{}{result} {callee}({}){suffix}", signature.convention, arguments.join(", ")),
        );
    }

    fn call_or_invoke(&mut self, result: Option<Kind>, call: &str) {
        let name = self.fresh("%v");
        let assignment = result.map_or(String::new(), |_| format!("{name} = "));
        if !self.catches || self.one_in(3) {
            self.emit(format!("{assignment}call {call}"));
            return self.scope.extend(result.map(|kind| (kind, name)));
        }
        let (normal, pad) = (self.fresh("normal"), self.fresh("pad"));
        self.emit(format!("{assignment}invoke {call} to label %{normal} unwind label %{pad}"));
        let clauses = self.pick(&[
            "cleanup",
            "catch ptr null",
            "catch ptr null",
            "catch ptr @typeinfo",
            "cleanup catch ptr @typeinfo",
        ]);
        self.arms(&[normal, pad], result, |writer, arm| {
            if arm == 0 {
                return writer.scope.extend(result.map(|kind| (kind, name.clone())));
            }
            let exception = writer.temporary(format!("landingpad {{ ptr, i32 }} {clauses}"));
            writer.statements(1);
            if clauses == "cleanup" && !writer.one_in(4) || writer.one_in(4) {
                writer.emit(format!("resume {{ ptr, i32 }} {exception}"));
                writer.block.clear();
            }
        });
    }

    pub fn call_function(&mut self, index: usize, counter: Option<String>) {
        let signature = &self.plan.functions[index];
        if self.plan.closed && signature.parameters.contains(&Kind::Record) && self.rng.bool() {
            // An object that nothing else has seen, which is where `noalias` comes from.
            self.pick(&[Self::new_local, Self::new_local, Self::new_block])(self);
            if self.one_in(4) {
                self.publish();
            }
        }
        let alias = if !signature.by_value && self.one_in(24) { "alias_" } else { "" };
        self.call(&format!("@{alias}{}", signature.name), signature, counter);
    }

    /// Calls a later function, which makes no cycle.
    pub fn call_own(&mut self) {
        match self.rng.choice(self.index + 1..self.plan.functions.len()) {
            Some(index) => self.call_function(index, None),
            None => self.statement_without_calls(),
        }
    }

    fn statement_without_calls(&mut self) {
        self.pick(&[Self::load, Self::store, Self::arithmetic, Self::select])(self);
    }

    /// Calls this function or an earlier one, mostly under a guard that ends the recursion.
    pub fn recurse(&mut self) {
        let index = if self.rng.bool() { self.index } else { self.rng.usize(..=self.index) };
        if self.one_in(4) {
            return self.conditionally(|writer| writer.call_function(index, None));
        }
        let in_memory = !self.plan.functions[index].parameters.contains(&Kind::Int);
        let count = match self.variable(Kind::Int) {
            Some(count) if !in_memory => count,
            _ => self.temporary("load i32, ptr @int0, align 4"),
        };
        let less = self.temporary(format!("add i32 {count}, -1"));
        let more = self.temporary(format!("icmp ult i32 {less}, 4"));
        self.when(&more, |writer| {
            if in_memory {
                writer.emit(format!("store i32 {less}, ptr @int0, align 4"));
            }
            writer.call_function(index, Some(less.clone()));
        });
    }

    pub fn call_indirect(&mut self) {
        let callee = match self.variable(Kind::Callback) {
            Some(callee) if !self.one_in(3) => callee,
            _ if self.one_in(3) => {
                let (condition, a, b) =
                    (self.condition(), self.constant(Kind::Callback), self.constant(Kind::Callback));
                self.temporary(format!("select i1 {condition}, ptr {a}, ptr {b}"))
            }
            _ => {
                let place = self.place(Kind::Callback);
                self.temporary(format!("load ptr, ptr {place}, align 8"))
            }
        };
        let plan = self.plan;
        if self.rng.bool() {
            self.conditionally(|writer| writer.call(&callee, &plan.callback, None));
        } else {
            self.call(&callee, &plan.callback, None);
        }
    }

    pub fn call_unknown(&mut self) {
        let pointer = self.pick(&[Kind::Record, Kind::Record, Kind::IntPointer]);
        let (name, result, parameters) = match self.rng.u8(..9) {
            0..3 if self.plan.convergent => ("barrier", None, vec![]),
            0 | 1 => ("unknown0", None, vec![pointer, Kind::Int]),
            2 | 3 => ("unknown1", Some(Kind::Int), vec![pointer, Kind::Int]),
            4 | 5 => ("unknown2", Some(Kind::Record), vec![Kind::Record, Kind::Int]),
            6 => ("identity", Some(pointer), vec![pointer]),
            7 => ("register", None, vec![Kind::Callback]),
            _ => return self.conditionally(|writer| writer.call_or_invoke(None, "void @throw()")),
        };
        self.call(
            &format!("@{name}"),
            &Signature { name: name.into(), result, parameters, by_value: false, convention: "" },
            None,
        );
    }

    pub fn abort(&mut self) {
        let call = self.pick(&["@abort()", "@exit(i32 1)", "@llvm.trap()", "@throw()"]);
        self.emit(format!("call void {call}"));
        self.emit("unreachable");
        self.block.clear();
    }

    /// Returns what a later function of the same signature returns, if there is one.
    pub fn forward(&mut self) -> bool {
        let (own, later) = self.plan.functions[self.index..].split_at(1);
        let alike = |other: &&Signature| {
            (other.result, &other.parameters, other.by_value, own[0].by_value)
                == (own[0].result, &own[0].parameters, false, false)
        };
        let Some(callee) = later.iter().find(alike) else { return false };
        let parameters = &self.scope[..callee.parameters.len().min(self.scope.len())];
        let arguments: Vec<String> =
            parameters.iter().map(|(kind, name)| format!("{} {name}", kind.ty())).collect();
        if !parameters.iter().map(|parameter| parameter.0).eq(callee.parameters.iter().copied()) {
            return false;
        }
        self.return_call("musttail", callee, &format!("@{}({})", callee.name, arguments.join(", ")));
        true
    }

    /// Leaves the function by a tail call.
    pub fn return_call(&mut self, marker: &str, signature: &Signature, call: &str) {
        let ty = signature.result.map_or("void", Kind::ty);
        let call = format!("{marker} call {}{ty} {call}", signature.convention);
        let result = if signature.result.is_some() {
            self.temporary(call)
        } else {
            self.emit(call);
            String::new()
        };
        self.emit(format!("ret {ty} {result}"));
        self.block.clear();
    }
}
