//! Walks one function, and asks the other modules for the checks at each place.

use attrium_frontend::text::spell_attribute;
use attrium_ir::{
    AttrKind, Attribute, Body, Call, EntityRef, GlobalId, InstId, Module, Op, TailKind, TypeId, Value,
};

use crate::Summary;
use crate::facts::{Baseline, Facts, Position};
use crate::insert::{Inserter, Place};
use crate::roots::Roots;
use crate::runtime::Runtime;

pub struct Rewritten {
    pub body: Body,
    pub personality: Option<Value>,
    pub has_regions: bool,
}

/// What a fact is about: the function itself, or a call in it.
#[derive(Clone, Copy)]
pub struct Subject<'m> {
    pub call: Option<(InstId, Call<'m>)>,
    pub facts: Facts<'m>,
    /// The facts of the function that a call names.
    pub callee: Option<(GlobalId, Facts<'m>)>,
    /// Whether that function checks its facts itself.
    pub callee_is_checked: bool,
}

impl<'m> Subject<'m> {
    /// The attribute of this kind that is to be checked here.
    pub fn checked(&self, position: Position, kind: AttrKind) -> Option<&'m Attribute> {
        let own = self.facts.checked(position, kind);
        let callees = self.callee.and_then(|callee| callee.1.checked(position, kind));
        let callee_can_check =
            position == Position::Function || self.callee.is_some_and(|c| c.1.is_defined(position));
        if self.callee_is_checked && callee_can_check {
            own.filter(|_| own != callees)
        } else {
            own.or(callees)
        }
    }

    pub fn is_defined(&self, position: Position) -> bool {
        self.facts.is_defined(position) || self.callee.is_some_and(|callee| callee.1.is_defined(position))
    }

    pub fn has(&self, position: Position, kind: AttrKind) -> bool {
        self.facts.at(position).has(kind) || self.callee.is_some_and(|callee| callee.1.at(position).has(kind))
    }

    /// Whether the callee gets a copy of what the argument points to.
    pub fn is_copied(&self, index: usize) -> bool {
        let kinds = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated];
        kinds.into_iter().any(|kind| self.has(Position::Argument(index), kind))
    }
}

/// The values that keep track of the regions in this function: see [`crate::regions`].
#[derive(Default)]
pub struct Regions {
    /// An address that stands for the function.
    pub owner: Option<Value>,
    /// The top of the list on entry, and while the function's own code runs.
    pub outer: Option<Value>,
    pub own: Option<Value>,
    /// The slot for the region of a call, of which one runs at a time.
    pub call: Option<Value>,
    /// The flag that says that the function may be running.
    pub entered: Option<Value>,
    pub nounwind: Option<Value>,
}

impl Regions {
    pub fn exist(&self) -> bool {
        self.own.is_some()
    }
}

pub struct Checker<'m, 'r> {
    pub module: &'m Module,
    pub id: GlobalId,
    pub body: &'m Body,
    pub baseline: &'m Baseline,
    pub own: Subject<'m>,
    pub runtime: &'r mut Runtime,
    pub inserter: Inserter<'m>,
    pub regions: Regions,
    pub roots: Roots,
    /// For each argument, once asked for: the promise not to write through it.
    pub loans: Vec<Option<Value>>,
    summary: &'r mut Summary,
}

impl<'m, 'r> Checker<'m, 'r> {
    pub fn new(
        module: &'m Module,
        id: GlobalId,
        body: &'m Body,
        baseline: &'m Baseline,
        runtime: &'r mut Runtime,
        summary: &'r mut Summary,
    ) -> Self {
        Self {
            module,
            id,
            body,
            baseline,
            own: Subject {
                call: None,
                facts: baseline.of_function(module, id),
                callee: None,
                callee_is_checked: false,
            },
            runtime,
            inserter: Inserter::new(module, body),
            regions: Regions::default(),
            roots: Roots::new(body),
            loans: vec![None; body.arg_types().len()],
            summary,
        }
    }

    pub fn run(mut self, dead: &[InstId]) -> Rewritten {
        let (body, own) = (self.body, self.own);
        for index in 0..body.arg_types().len() {
            self.check_value(Place::Entry, &own, Position::Argument(index), Value::arg(index as u32));
        }
        self.arrive();
        self.enter_function();
        for &inst in dead {
            let mut rest = (inst.index()..body.inst_count()).map(InstId::new);
            let first = rest.find(|&inst| !matches!(body[inst].op, Op::Phi | Op::LandingPad { .. }));
            if let Some(first) = first.filter(|&first| !self.follows_musttail(first)) {
                self.check_unreached(first);
            }
        }
        for inst in body.insts() {
            match body[inst].op {
                Op::Call(_) | Op::Invoke(_) => self.check_call(inst),
                Op::Ret if !self.follows_musttail(inst) => {
                    self.check_return(Place::Before(inst), &own, body.operands(inst).first().copied());
                    self.leave_function(Place::Before(inst));
                }
                Op::Resume => self.check_resume(inst),
                Op::LandingPad { .. } => self.resynchronize(Place::After(inst)),
                Op::Unreachable if self.baseline.body(self.id).is_none() => self.check_unreached(inst),
                _ => self.check_access(inst),
            }
        }
        let (personality, has_regions) = (self.personality(), self.regions.exist());
        Rewritten { body: self.inserter.finish(!has_regions), personality, has_regions }
    }

    /// Nothing may come between a `musttail` call and its `ret`.
    fn follows_musttail(&self, inst: InstId) -> bool {
        let earlier =
            self.body.block_insts(self.body.block_of(inst)).rev().take(3).filter(|&other| other < inst);
        earlier.filter_map(|other| self.body.call(other)).any(|call| call.info.tail == TailKind::MustTail)
    }

    /// The call at `inst`, unless it is of an intrinsic or of inline assembly.
    pub fn subject(&self, inst: InstId) -> Option<Subject<'m>> {
        let (module, call) = (self.module, self.body.call(inst)?);
        let named = call.callee.as_global().filter(|&id| module[id].function().is_some());
        let is_asm = module.pools.is_assembly(call.callee);
        if is_asm || named.is_some_and(|id| module.name(id).starts_with(b"llvm.")) {
            return None;
        }
        let callee = named.filter(|&id| module[id].value_type == call.info.function_type);
        Some(Subject {
            call: Some((inst, call)),
            facts: self.baseline.of_call(module, self.id, inst),
            callee: callee.map(|id| (id, self.baseline.of_function(module, id))),
            callee_is_checked: callee.is_some_and(|id| self.runtime.checked.contains(&id)),
        })
    }

    fn check_call(&mut self, inst: InstId) {
        let Some(subject @ Subject { call: Some((_, call)), .. }) = self.subject(inst) else {
            return self.check_access(inst);
        };
        let (before, after) = (Place::Before(inst), Place::After(inst));
        for (index, &argument) in call.args.iter().enumerate() {
            self.check_value(before, &subject, Position::Argument(index), argument);
        }
        self.check_callees(&subject, inst, call);
        self.check_access(inst);
        if call.info.tail == TailKind::MustTail {
            self.watch_memory(&subject, inst, call, None);
            return self.leave_function(before);
        }
        self.enter_call(&subject, inst);
        self.watch_memory(&subject, inst, call, Some(after));
        self.check_return(after, &subject, (self.body[inst].ty != TypeId::VOID).then_some(inst.into()));
    }

    fn check_unreached(&mut self, inst: InstId) {
        let block = self.body.block_of(inst);
        let name = self.body.name(block.into()).map(|name| format!("%{}", name.escape_ascii()));
        let position = format!("block {}", name.unwrap_or_else(|| block.index().to_string()));
        let message = self.message("dead code", &position, "dead code");
        self.fail(Place::Before(inst), message);
    }

    /// Counts a check, and makes what it prints.
    pub fn message(&mut self, kind: &'static str, position: &str, fact: &str) -> Value {
        *self.summary.checks.entry(kind).or_default() += 1;
        // A name is the user's text: it must not reach a terminal as control characters.
        let text = format!("@{}: {position}: {fact}", self.module.name(self.id).escape_ascii());
        self.runtime.message(&self.module.pools, text)
    }

    pub fn position(&self, subject: &Subject, position: Position) -> String {
        let whole = match subject.call.map(|(_, call)| (call.callee.as_global(), call.id.index())) {
            None => None,
            Some((Some(callee), index)) => {
                Some(format!("call {index} (of @{})", self.module.name(callee).escape_ascii()))
            }
            Some((None, index)) => Some(format!("call {index} (indirect)")),
        };
        match (position, whole) {
            (Position::Function, whole) => whole.unwrap_or("function".into()),
            (Position::Result, None) => "return value".into(),
            (Position::Result, Some(call)) => format!("return value of {call}"),
            (Position::Argument(index), None) => format!("argument {index}"),
            (Position::Argument(index), Some(call)) => format!("argument {index} of {call}"),
        }
    }

    pub fn message_for(&mut self, subject: &Subject, position: Position, attribute: &Attribute) -> Value {
        let kind = attribute.kind().map_or("", AttrKind::keyword);
        self.message(kind, &self.position(subject, position), &spell_attribute(&self.module.pools, attribute))
    }

    /// Calls a function of the runtime, or an intrinsic.
    pub fn call(&mut self, place: Place, name: &str, result: TypeId, arguments: &[(TypeId, Value)]) -> Value {
        let types: Vec<TypeId> = arguments.iter().map(|argument| argument.0).collect();
        let (callee, ty) = self.runtime.function(&self.module.pools, name, result, &types);
        let operands: Vec<Value> =
            [callee].into_iter().chain(arguments.iter().map(|argument| argument.1)).collect();
        self.inserter.call(place, ty, operands)
    }

    /// The same, where all arguments are pointers and there is no result.
    pub fn notify(&mut self, place: Place, name: &str, pointers: &[Value]) {
        let arguments: Vec<_> = pointers.iter().map(|&pointer| (TypeId::PTR, pointer)).collect();
        self.call(place, name, TypeId::VOID, &arguments);
    }

    pub fn require(&mut self, place: Place, holds: Value, message: Value) {
        self.call(place, "check", TypeId::VOID, &[(TypeId::I1, holds), (TypeId::PTR, message)]);
    }

    pub fn fail(&mut self, place: Place, message: Value) {
        self.notify(place, "fail", &[message]);
    }

    pub fn null(&self) -> Value {
        self.module.pools.zero(TypeId::PTR)
    }
}
