//! Entering and leaving a function, and what its attributes demand at those moments.

use std::collections::HashMap;

use attrium_ir::attributes::CaptureParts;
use attrium_ir::{AttrKind, Attribute, GlobalId, InstId, Module, TypeId};

use super::access::{Origin, Uses};
use super::clause::{Clause, Owner, Position, attributes_of};
use super::frames::{LINKAGE_BYTES, guaranteed_tail_call};
use super::memory::Storage;
use super::scalar::{Datum, Link, Scalar};
use super::{Flow, MAX_DEPTH, Machine, Stop, require};

/// One call, running or ended.
pub struct Activation<'m> {
    /// `None` for a function that only the outside knows.
    pub function: Option<GlobalId>,
    pub arguments: Vec<Scalar>,
    pub clauses: Vec<Clause<'m>>,
    pub is_void: bool,
    /// Whether its call site names the function.
    is_direct: bool,
    /// The number of objects when it began.
    pub older_objects: usize,
    /// By argument, object and offset.
    pub uses: HashMap<(usize, usize, usize), Uses>,
    /// The objects that its callees' results were said to be dereferenceable in. LLVM 22 takes that to last.
    pub lasting: Vec<(Option<usize>, Clause<'m>)>,
    /// What it holds of the machine's stack.
    pub frame_bytes: u64,
    /// Whether its function was running when it began.
    pub is_recursive: bool,
    interactions: u32,
    /// The state when it began, if the function was already running.
    fingerprint: Option<u64>,
}

impl Activation<'_> {
    pub fn is_given(&self, kind: AttrKind) -> bool {
        self.clauses.iter().any(|c| c.given && c.kind == kind && c.position == Position::Function)
    }
}

fn is_convergent(module: &Module, owner: Owner) -> bool {
    attributes_of(module, owner).any(|(_, attribute)| attribute.kind() == Some(AttrKind::Convergent))
}

impl<'m> Machine<'m> {
    /// Calls `callee` from `site`, or from outside.
    pub(super) fn call(
        &mut self,
        callee: Scalar,
        signature: TypeId,
        arguments: &[(TypeId, Datum)],
        site: Option<(GlobalId, InstId)>,
    ) -> Flow<Datum> {
        callee.defined("a call of an undefined pointer")?;
        let function = self.code_at(callee)?;
        require(function.is_none_or(|id| self.module[id].value_type == signature), "a mismatched signature")?;
        require(self.stack.len() < MAX_DEPTH, "out of stack")?;
        let result_type = self.module.pools.function_type(signature).map_or(TypeId::VOID, |ty| ty.ret);

        let owners: Vec<Owner> = site
            .map(|(id, inst)| Owner::Site(id, inst))
            .into_iter()
            .chain(function.map(Owner::Callee))
            .collect();
        let clauses = self.clauses(&owners);
        self.in_force.extend(clauses.iter().filter(|clause| !clause.given).map(Clause::fact_kind));
        let is_direct = site
            .and_then(|(id, inst)| self.module[id].body()?.call(inst)?.callee.as_global())
            .is_some_and(|id| Some(id) == function);
        if let Some(kind) = site.and_then(|(id, inst)| guaranteed_tail_call(self.module[id].body()?, inst)) {
            let known: Vec<Clause> =
                clauses.iter().filter(|c| is_direct || c.is_at_site()).copied().collect();
            self.give_up_frame(kind, &known)?;
        }
        let index = self.activations.len();
        let older_objects = self.memory.objects.len();
        let mut passed = Vec::new();
        for (position, &(ty, datum)) in arguments.iter().enumerate() {
            passed.push((ty, self.pass_argument(index, position, ty, datum, &clauses)?));
        }
        self.reach(&owners, Position::Function, callee);
        for (position, (_, datum)) in passed.iter().enumerate() {
            self.reach(&owners, Position::Argument(position), datum[0]);
        }
        self.activations.push(Activation {
            function,
            arguments: passed.iter().map(|argument| argument.1[0]).collect(),
            clauses,
            is_void: result_type == TypeId::VOID,
            is_direct,
            older_objects,
            uses: HashMap::new(),
            lasting: Vec::new(),
            frame_bytes: LINKAGE_BYTES,
            is_recursive: false,
            interactions: self.interactions,
            fingerprint: None,
        });
        self.stack.push(index);
        let result = self.check_recursion(index).and_then(|()| match function {
            Some(id) if !self.replaced.contains(&id) => self.run_body(id, &passed),
            _ => self.run_foreign(function, &passed, result_type),
        });
        self.measure_stack();
        self.stack.pop();
        for object in &mut self.memory.objects[older_objects..] {
            object.freed |= object.storage == Storage::Stack;
        }
        match result {
            Ok(datum) => self
                .finish(index, result_type, datum)
                .inspect(|datum| self.reach(&owners, Position::Result, datum[0])),
            Err(Stop::Unwind(exception)) => {
                self.break_where(&[index], "it unwinds", |_, _, clause| clause.kind == AttrKind::NoUnwind)?;
                self.check_left_behind(index, exception)?;
                result
            }
            Err(Stop::Jump { .. }) => self.check_left_behind(index, Scalar::default()).and(result),
            Err(_) => result,
        }
    }

    fn pass_argument(
        &mut self,
        index: usize,
        position: usize,
        ty: TypeId,
        datum: Datum,
        all: &[Clause],
    ) -> Flow<Datum> {
        let clauses: Vec<Clause> =
            all.iter().filter(|c| c.position == Position::Argument(position)).copied().collect();
        let mut datum = datum;
        if let Some(&Attribute::Type(_, copied)) =
            clauses.iter().find(|c| c.kind == AttrKind::ByVal).map(|c| c.attribute)
        {
            let bytes = self.read(datum[0], self.size(copied)?)?;
            let align =
                clauses.iter().find(|c| c.given && c.kind == AttrKind::Alignment).map_or(8, Clause::number);
            datum[0] = self.allocate(Storage::Stack, bytes.len() as u64, align)?;
            self.preset(datum[0], &bytes);
        }
        datum = self.pass(datum, ty, &clauses)?;
        if ty == TypeId::PTR {
            datum[0] = self.link(datum[0], index, Some(position));
        }
        Ok(datum)
    }

    fn link(&mut self, pointer: Scalar, activation: usize, argument: Option<usize>) -> Scalar {
        self.links.push(Link { earlier: pointer.provenance, activation, argument });
        Scalar { provenance: Some(self.links.len() - 1), ..pointer }
    }

    fn check_recursion(&mut self, index: usize) -> Flow {
        let function = self.activations[index].function;
        let callers = &self.stack[..self.stack.len() - 1];
        let same = |&caller: &usize| function.is_some() && self.activations[caller].function == function;
        let Some(first) = callers.iter().position(same) else { return Ok(()) };
        let values = self.activations[index].arguments.iter().copied().chain([self.time()]);
        let states: Vec<u64> = self.memory.fingerprints(values).collect();
        let repeated = callers.iter().position(|caller| {
            let earlier = &self.activations[*caller];
            same(caller) && earlier.fingerprint.is_some_and(|seen| seen == states[earlier.older_objects])
        });
        self.activations[index].fingerprint = states.last().copied();
        self.activations[index].is_recursive = function.is_some_and(|id| !self.replaced.contains(&id));
        let cycle = self.stack[first..].to_vec();
        self.break_where(&cycle, "it is on a cycle of calls", |_, _, clause| {
            clause.kind == AttrKind::NoRecurse && !clause.is_at_site()
        })?;
        match repeated {
            Some(depth) => self.diverge(depth, self.activations[self.stack[depth]].interactions),
            None => Ok(()),
        }
    }

    /// The calls from `depth` on repeat for ever what they did since there had been `interactions`.
    pub(super) fn diverge(&mut self, depth: usize, interactions: u32) -> Flow {
        if interactions == self.interactions {
            let cycle = self.stack[depth..].to_vec();
            self.break_where(&cycle, "it spins", |_, _, clause| clause.kind == AttrKind::MustProgress)?;
        }
        self.break_running(AttrKind::WillReturn, "it never ends")?;
        Err(Stop::Diverge)
    }

    pub(super) fn halt<T>(&mut self) -> Flow<T> {
        self.break_running(AttrKind::WillReturn, "the process ends")?;
        Err(Stop::Halt)
    }

    /// A declared function runs: if it is convergent, every call that leads to it must still say so.
    pub(super) fn check_convergence(&mut self) {
        let given = |id: &GlobalId| is_convergent(self.module, Owner::Callee(*id));
        // An indirect call is convergent only if it says so itself.
        let pairs =
            self.stack.windows(2).rev().map(|pair| [0, 1].map(|index| &self.activations[pair[index]]));
        let direct =
            pairs.take_while(|[_, callee]| callee.is_direct && callee.function.as_ref().is_some_and(given));
        let chain: Vec<GlobalId> = direct.map_while(|[caller, _]| caller.function.filter(given)).collect();
        for id in chain {
            self.in_force.push(("function", "convergent"));
            if !is_convergent(self.claims.annotated, Owner::Callee(id)) {
                self.suspect(("function", "convergent"), |m| {
                    format!("@{} needs it", m.module.display_name(id))
                });
            }
        }
    }

    /// The pointers in memory that existed before a call.
    fn stored_pointers(&self, index: usize) -> Vec<Scalar> {
        let older = &self.memory.objects[..self.activations[index].older_objects];
        let bytes = older.iter().filter(|object| !object.freed).flat_map(|object| &object.bytes);
        let fresh = bytes.filter(|byte| byte.written > index && byte.value.object.is_some());
        fresh.map(|byte| byte.value).collect()
    }

    /// Looks for a call's arguments in `thrown` and in the memory that its caller can read.
    fn check_left_behind(&mut self, index: usize, thrown: Scalar) -> Flow {
        if self.activations[index].clauses.iter().all(|clause| clause.kind != AttrKind::Captures) {
            return Ok(());
        }
        let pointers = self.stored_pointers(index).into_iter().chain([thrown]);
        let origins: Vec<Origin> =
            pointers.flat_map(|p| self.origins(p)).filter(|o| o.activation == index).collect();
        self.leak(
            &origins,
            CaptureParts::ADDRESS | CaptureParts::READ_PROVENANCE,
            "the pointer is left in memory",
        )
    }

    pub(super) fn finish(&mut self, index: usize, ty: TypeId, mut datum: Datum) -> Flow<Datum> {
        self.check_left_behind(index, Scalar::default())?;
        for part in &mut datum {
            if part.provenance.is_some() {
                *part = self.link(*part, index, None);
                let origins: Vec<Origin> =
                    self.origins(*part).into_iter().filter(|o| o.activation == index).collect();
                if ty == TypeId::PTR && part.object.is_some() && !part.is_poison() {
                    let parts = CaptureParts::ADDRESS | CaptureParts::READ_PROVENANCE;
                    self.leak(&origins, parts, "the pointer is returned")?;
                }
            }
        }
        let result = datum[0];
        self.break_where(&[index], "it returns, and not as promised", |machine, _, clause| {
            let activation = &machine.activations[index];
            match (clause.attribute, clause.position) {
                (Attribute::Flag(AttrKind::NoReturn), _) => true,
                (Attribute::Flag(AttrKind::Returned), Position::Argument(position)) => {
                    let argument = activation.arguments[position];
                    // The caller would take its own pointer for the result, and not the copy's.
                    let is_copy = activation
                        .clauses
                        .iter()
                        .any(|c| (c.kind, c.position) == (AttrKind::ByVal, clause.position));
                    // A deduced one allows poison, as every deduced fact about a value does.
                    let is_strict = clause.given && !machine.is_observing_a_rewrite();
                    is_copy && !result.is_poison()
                        || !result.is_refined_by(argument, ty == TypeId::PTR)
                        || is_strict && !argument.is_refined_by(result, ty == TypeId::PTR)
                }
                (Attribute::Initializes(spans), Position::Argument(position)) => {
                    !machine.has_initialized(index, position, spans)
                }
                (Attribute::Flag(AttrKind::NoAlias), Position::Result) => {
                    machine.memory.locate(result, 0).is_some_and(|(object, _)| {
                        let mut copies =
                            machine.stored_pointers(index).into_iter().chain(machine.outside.kept.clone());
                        object < activation.older_objects || copies.any(|copy| copy.object == Some(object))
                    })
                }
                _ => false,
            }
        })?;
        // LLVM reads a callee's `noundef` as the call's too, so it also meets the poison that the call makes.
        let meets_all = self.activations[index].is_direct || !self.is_observing_a_rewrite();
        for at_site in [false, true] {
            let clauses = self.activations[index].clauses.iter().copied();
            let clauses: Vec<Clause> = clauses
                .filter(|c| {
                    c.position == Position::Result
                        && (c.is_at_site() == at_site || at_site && c.given && meets_all)
                })
                .collect();
            datum = self.pass(datum, ty, &clauses)?;
            let lasts =
                |c: &Clause| matches!(c.kind, AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull);
            if let Some(&caller) = self.stack.last() {
                let lasting = clauses.into_iter().filter(lasts).map(|clause| (datum[0].object, clause));
                self.activations[caller].lasting.extend(lasting);
            }
        }
        Ok(datum)
    }
}
